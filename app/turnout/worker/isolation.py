"""Awaiting a user's coroutine in a slot's own asyncio task, without letting it change that task.

A new asyncio task for each step would do the same, but costs a tenth of a busy worker's CPU.
"""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine, Generator
from typing import Any


class Isolated:
    """The coroutine has context variables of its own, and its own cancels are told from those of others."""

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
        """Nothing else runs while the coroutine does, so a cancel that came meanwhile is its own."""
        own = max(self._task.cancelling() - before, 0)
        self._cancels += own
        return own > 0
