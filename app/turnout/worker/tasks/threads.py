"""Threads for sync tasks.

`ThreadPoolExecutor` would hold up the interpreter's exit for a task that never returns, and wakes the
event loop once for every result. These are daemons, and results that are ready together share a wake-up.
"""

import asyncio
import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Generic, TypeVar

from turnout.tasks import TaskContext

Result = TypeVar("Result")
_generation = 0  # how many forks have led to this process


def _count_fork() -> None:
    global _generation
    _generation += 1


os.register_at_fork(after_in_child=_count_fork)


class _Call(Generic[Result]):
    __slots__ = ("ctx", "ended", "function", "result", "waiter")

    result: Result

    def __init__(
        self, function: Callable[[], Result], ctx: TaskContext, waiter: asyncio.Future[None]
    ) -> None:
        self.function = function
        self.ctx = ctx
        self.waiter = waiter
        self.ended = False


class Threads(Generic[Result]):
    """Up to `most` threads, started as they are needed, that serve one event loop."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._generation = _generation
        self._started = 0
        self._unfinished = 0
        self._waiting: SimpleQueue[_Call[Result] | None] = SimpleQueue()
        self._finished: deque[_Call[Result]] = deque()
        self._wake_up_sent = False

    async def run(self, function: Callable[[], Result], ctx: TaskContext) -> Result:
        """Call `function`, which must not raise. A cancel returns at once, and sets `ctx.lingering`."""
        loop = asyncio.get_running_loop()
        if self._unfinished >= self._started < self._most:
            threading.Thread(target=self._serve, args=(loop,), name="turnout-task", daemon=True).start()
            self._started += 1
        call = _Call(function, ctx, loop.create_future())
        self._unfinished += 1
        self._waiting.put(call)
        try:
            await call.waiter
        except asyncio.CancelledError:
            ctx.cancelled = True
            if not call.ended:
                call.waiter = ctx.lingering = loop.create_future()
            raise
        return call.result

    def exit_if_forked(self) -> None:
        """End a child that a task has forked, and that has come back from the task rather than exit."""
        if _generation != self._generation:
            os._exit(0)

    def close(self) -> None:
        """Let each thread end when it is next idle."""
        for _ in range(self._started):
            self._waiting.put(None)
        self._started = 0

    def _serve(self, loop: asyncio.AbstractEventLoop) -> None:
        while call := self._waiting.get():
            if not call.ctx.lingering:
                # A new context keeps one task's context variables from the next task on this thread.
                call.result = contextvars.Context().run(call.function)
            self._finished.append(call)
            del call  # an idle thread should not keep a large value alive
            if not self._wake_up_sent:
                self._wake_up_sent = True
                with suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        # Cleared first: a call that finishes from here on is either seen below or sends its own wake-up.
        self._wake_up_sent = False
        while self._finished:
            call = self._finished.popleft()
            call.ended = True
            self._unfinished -= 1
            if not call.waiter.done():
                call.waiter.set_result(None)
