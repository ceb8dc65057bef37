"""Run a `task` node."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from types import CoroutineType
from typing import Any, TypeAlias

from turnout.errors import Invalid
from turnout.tasks import Task, TaskContext
from turnout.values import Value
from turnout.worker.annotations import Contracts
from turnout.worker.attempts import StepFailed
from turnout.worker.imports import import_modules
from turnout.worker.threads import Threads
from turnout.worker.tracebacks import summary, user_traceback

__all__ = ["Functions", "import_modules"]

_Pending: TypeAlias = Coroutine[Any, Any, object]
_Outcome: TypeAlias = Value | StepFailed | _Pending


class Functions:
    """Calls tasks for one event loop: async ones on the loop, sync ones on up to `threads` threads."""

    def __init__(self, threads: int) -> None:
        self._threads: Threads[_Outcome] = Threads(threads)
        self._contracts: dict[Task, Contracts] = {}

    def prepare(self, task: Task) -> Contracts:
        """Build a task's contracts ahead of its first run. Raises `Invalid` for an unusable annotation."""
        contracts = self._contracts[task] = Contracts(task)
        return contracts

    async def run(self, task: Task, input: Value, ctx: TaskContext) -> Value:
        """The task's result, or `StepFailed`."""
        try:
            contracts = self._contracts.get(task) or self.prepare(task)
        except Invalid as refusal:
            raise StepFailed("contract", refusal.message, retryable=False) from None
        call = partial(_call, task, contracts, input, ctx)
        outcome = None if task.is_async else await self._threads.run(call, ctx)
        if not isinstance(outcome, (Value, StepFailed)):
            # In an asyncio task of its own, a function's context variables and cancels stay its own.
            try:
                outcome = await asyncio.create_task(_finish(outcome or call, contracts, ctx))
            except asyncio.CancelledError as error:
                if _is_being_cancelled(ctx):
                    raise
                outcome = _failure(error, ctx)
        if isinstance(outcome, StepFailed):
            raise outcome
        return outcome

    def close(self) -> None:
        self._threads.close()


def _call(task: Task, contracts: Contracts, input: Value, ctx: TaskContext) -> _Outcome:
    try:
        returned = task.call(contracts.argument(input), ctx)
        # An async function behind a sync decorator looks sync, and also gives a coroutine.
        return returned if isinstance(returned, CoroutineType) else contracts.result(returned)
    except BaseException as error:
        return _failure(error, ctx)


async def _finish(
    pending: Callable[[], _Outcome] | _Pending, contracts: Contracts, ctx: TaskContext
) -> Value | StepFailed:
    outcome = pending() if callable(pending) else pending
    if isinstance(outcome, (Value, StepFailed)):
        return outcome
    try:
        return contracts.result(await outcome)
    except asyncio.CancelledError:
        raise
    except BaseException as error:  # SystemExit would stop the event loop if it left its asyncio task
        return _failure(error, ctx)


def _is_being_cancelled(ctx: TaskContext) -> bool:
    current = asyncio.current_task()
    return ctx.cancelled or (current is not None and current.cancelling() > 0)


def _failure(error: BaseException, ctx: TaskContext) -> StepFailed:
    if isinstance(error, StepFailed):
        return error
    ctx.write(user_traceback(error))
    return StepFailed("task_error", summary(error))
