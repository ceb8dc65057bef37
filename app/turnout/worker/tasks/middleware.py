"""Call a task inside the registered middleware."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from types import CoroutineType
from typing import Any

from turnout import hooks
from turnout.hooks import Attempt
from turnout.values import Value
from turnout.worker.tasks.threads import Threads


class WrappedCall:
    """`call` checks the input and calls the task, and `encode` checks its result. Middleware covers both."""

    def __init__(
        self,
        attempt: Attempt,
        call: Callable[[], Any],
        encode: Callable[[object], Value],
        threads: Threads[Any],
    ) -> None:
        self._attempt = attempt
        self._call = call
        self._encode = encode
        self._threads: Threads[BaseException | None] = threads
        self._output: Value | None = None
        self._on_loop: Future[object] | None = None

    async def run(self) -> Value:
        """Return the result, or raise what the outermost middleware lets through."""
        async with AsyncExitStack() as stack:
            for middleware in hooks.async_middleware.values():
                await stack.enter_async_context(middleware(self._attempt))
            if self._attempt.is_async:
                with ExitStack() as inner:
                    self._enter(inner)
                    try:
                        returned = await self._call()
                    finally:
                        self._threads.exit_if_forked()
                    self._keep(returned)
            elif (error := await self._run_on_thread()) is not None:
                raise error
        # There is no output if a middleware swallowed the task's exception.
        return self._encode(None) if self._output is None else self._output

    async def _run_on_thread(self) -> BaseException | None:
        call = partial(contextvars.copy_context().run, self._call_sync, asyncio.get_running_loop())
        try:
            return await self._threads.run(call, self._attempt.ctx)
        finally:
            if self._on_loop is not None:
                self._on_loop.cancel()

    def _call_sync(self, loop: asyncio.AbstractEventLoop) -> BaseException | None:
        try:
            with ExitStack() as stack:
                self._enter(stack)
                try:
                    returned = self._call()
                finally:
                    self._threads.exit_if_forked()
                if isinstance(returned, CoroutineType):  # from an async function behind a sync decorator
                    returned = self._await_on(loop, returned)
                self._keep(returned)
        except BaseException as error:
            return error
        return None

    def _await_on(self, loop: asyncio.AbstractEventLoop, coroutine: "CoroutineType[Any, Any, Any]") -> object:
        self._on_loop = asyncio.run_coroutine_threadsafe(coroutine, loop)
        if self._attempt.ctx.cancelled:
            self._on_loop.cancel()
        try:
            return self._on_loop.result()
        except CancelledError:
            raise asyncio.CancelledError from None

    def _enter(self, stack: ExitStack) -> None:
        for middleware in hooks.sync_middleware.values():
            stack.enter_context(middleware(self._attempt))

    def _keep(self, returned: object) -> None:
        self._attempt.result = returned
        self._output = self._encode(returned)
