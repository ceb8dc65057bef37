"""One Procrastinate task as a Turnout task: its arguments, its context, its middleware and its retries."""

import inspect
import time
from collections.abc import Awaitable
from functools import partial, update_wrapper
from inspect import Parameter
from typing import Any, NotRequired, TypeAlias

from procrastinate import App, JobContext, RetryStrategy, middleware
from procrastinate.exceptions import JobAborted
from procrastinate.job_context import AbortReason
from procrastinate.jobs import Job
from procrastinate.tasks import Task
from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from turnout import limits, tasks, values
from turnout.errors import Invalid, TooLarge
from turnout.retries import Decision
from turnout.task_context import TaskContext
from turnout.typed_values import encode_result
from turnout.values import Json, Value

TheirTask: TypeAlias = Task[Any, Any, Any]


class Adapter:
    def __init__(self, app: App, task: TheirTask) -> None:
        self._app = app
        self._task = task
        self._is_async = inspect.iscoroutinefunction(task.func)
        self._worker = app._worker()  # It is never run, but middleware takes it as an argument.
        self._middleware = self._worker._resolve_task_middlewares(task, self._is_async)

    def register(self, name: str) -> None:
        tasks.task(name=name, **self._options())(self._function())
        if self._task.retry_strategy:
            tasks.registered()[name].retry_rule = self._decide

    def _options(self) -> tasks.Options:
        task, strategy = self._task, self._task.retry_strategy
        options: tasks.Options = {}
        if task.queue != "default":
            options["queue"] = task.queue
        if task.priority:
            options["priority"] = max(-limits.PRIORITY, min(task.priority, limits.PRIORITY))
        if strategy:
            # Its `max_attempts` counts retries. Any other strategy says for itself when to stop.
            retries = strategy.max_attempts if type(strategy) is RetryStrategy else None
            options["retry"] = min(retries + 1, limits.ATTEMPTS) if retries else limits.ATTEMPTS
        return options

    def _function(self) -> Any:
        def call(input: Json, ctx: TaskContext) -> object:
            returned = self._call(input, ctx)
            return _awaited(returned, ctx) if inspect.isawaitable(returned) else _storable(returned, ctx)

        async def call_async(input: Json, ctx: TaskContext) -> object:
            return await _awaited(self._call(input, ctx), ctx)

        function: Any = call_async if self._is_async else call
        update_wrapper(function, self._task.func, updated=())
        input = Parameter("input", Parameter.POSITIONAL_OR_KEYWORD, annotation=_keywords(self._task))
        function.__signature__ = inspect.Signature([input, Parameter("ctx", Parameter.KEYWORD_ONLY)])
        return function

    def _call(self, input: Json, ctx: TaskContext) -> Any:
        context = JobContext(
            app=self._app,
            worker_name="turnout",
            job=self._job(input, ctx),
            start_timestamp=time.time(),
            additional_context={**(self._worker.additional_context or {}), "turnout": ctx},
            abort_reason=lambda: AbortReason.USER_REQUEST if ctx.cancelled else None,
        )
        first = [context] if self._task.pass_context else []
        call = partial(self._task, *first, **context.job.task_kwargs)
        return middleware.compose(self._middleware, call, context, self._worker)()

    def _job(self, input: Json, ctx: TaskContext) -> Job:
        """Its id is the same on each attempt, and negative, so that it is no job's in the app's tables."""
        loads = getattr(self._app.connector, "_json_loads", None)
        return Job(
            id=-1 - int(values.fingerprint(ctx.step_id)[:13], 16),
            status="doing",
            queue=self._task.queue,
            priority=self._task.priority,
            lock=None,
            queueing_lock=None,
            task_name=self._task.name,
            task_kwargs=loads(values.dumps(input or {})) if loads else input or {},
            attempts=ctx.attempt - 1,
        )

    def _decide(self, error: BaseException, input: Value, ctx: TaskContext) -> Decision:
        job = self._job(input.copy(), ctx)
        retry = None if isinstance(error, JobAborted) else self._task.get_retry_exception(error, job)
        if retry is None:
            return Decision(retryable=False)
        decision = retry.retry_decision
        if (decision.queue, decision.priority, decision.lock) != (None, None, None):
            ctx.log("[The retry strategy's queue, priority and lock are not used.]")
        return Decision(after=max(decision.retry_at.timestamp() - time.time(), 0) if decision.retry_at else 0)


def _keywords(task: TheirTask) -> object:
    """Return the type of the task's keyword arguments. Procrastinate does not check their annotations."""
    # A decorator may supply some of the wrapped function's arguments, so only its own signature is sure.
    parameters = list(inspect.signature(task.func, follow_wrapped=False).parameters.values())
    if task.pass_context and parameters and parameters[0].kind is not Parameter.VAR_KEYWORD:
        del parameters[0]
    named = [one for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    fields = {one.name: Any if one.default is one.empty else NotRequired[Any] for one in named}
    takes_more = any(one.kind is one.VAR_KEYWORD for one in parameters)
    make: Any = TypedDict
    keywords = with_config(ConfigDict(extra="allow" if takes_more else "forbid"))(make("Keywords", fields))
    return keywords if Any in fields.values() else keywords | None


async def _awaited(returned: Awaitable[object], ctx: TaskContext) -> object:
    result = await returned
    return await _awaited(result, ctx) if inspect.isawaitable(result) else _storable(result, ctx)


def _storable(returned: object, ctx: TaskContext) -> Json:
    """Procrastinate stores no result, so a task may return anything, and must not fail for it."""
    try:
        return encode_result(returned, "The result").data
    except (Invalid, TooLarge) as refusal:
        ctx.log(f"[The result is left out. {refusal}]")
        return None
