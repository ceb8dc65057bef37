"""Awaiting a user's coroutine in a slot's own asyncio task, without letting it change that task.

A new asyncio task for each attempt would do the same, more slowly: docs/performance.md has the figures.
"""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine, Generator
from typing import Any


class Isolated:
    """Awaits a coroutine with context variables of its own, and tells its own cancels from outside ones."""

    __slots__ = ("_cancels", "_coroutine", "_task")

    def __init__(self, coroutine: Coroutine[Any, Any, object]) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        self._cancels = task.cancelling()
        self._coroutine = coroutine

    @property
    def cancelled_from_outside(self) -> bool:
        return self._task.cancelling() > self._cancels

    def __await__(self) -> Generator[Any, None, object]:
        in_context = contextvars.copy_context().run
        resume: Callable[[Any], object] = self._coroutine.send
        thrown: BaseException | None = None
        while True:
            before = self._task.cancelling()
            try:
                waiting = in_context(resume, thrown)
            except BaseException as end:
                if self._cancelled_itself(before):
                    yield  # takes the cancel here, where it would otherwise strike the slot's next await
                if isinstance(end, StopIteration):
                    return end.value
                raise
            self._cancelled_itself(before)
            try:
                yield waiting
                resume, thrown = self._coroutine.send, None
            except BaseException as error:
                resume, thrown = self._coroutine.throw, error

    def _cancelled_itself(self, before: int) -> bool:
        """Whether the coroutine has just cancelled the task. Nothing else can have, while it ran."""
        own = max(self._task.cancelling() - before, 0)
        self._cancels += own
        return own > 0
