"""What a handler receives and may answer, and how it is called."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from turnout.values import Json
from turnout.wire import Claim, Usage, Work

log = logging.getLogger("turnout.agent")


class Assignment(Work):
    """Claimed work, without its token. `cancelled` is set once its result is no longer wanted."""

    cancelled: threading.Event

    @classmethod
    def of(cls, claim: Claim) -> "Assignment":
        work = {field: getattr(claim, field) for field in Work.__struct_fields__}
        return cls(**work, cancelled=threading.Event())


@dataclass(frozen=True)
class Result:
    """An output, with what it cost."""

    output: Json
    usage: Usage | None = None


class WorkFailed(Exception):
    """Raise this to fail the attempt, and to say whether and when another may follow."""

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = True,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.usage = usage


Handler = Callable[[Assignment], object]


class Handlers:
    """Runs a handler for the claim loop, which lives on another thread.

    An async handler runs on the loop that made this object, and a blocking one on a thread of its own.
    """

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._home = asyncio.get_running_loop()
        self._awaiting: dict[threading.Event, asyncio.Future[object]] = {}

    async def handle(self, assignment: Assignment) -> Result | WorkFailed:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._call(assignment), self._home))

    def cancel(self, assignment: Assignment) -> None:
        """Cancel an async handler. A blocking one can only be told."""

        def interrupt() -> None:
            if task := self._awaiting.get(assignment.cancelled):
                task.cancel()

        if not assignment.cancelled.is_set():
            assignment.cancelled.set()
            self._home.call_soon_threadsafe(interrupt)

    async def unwound(self) -> None:
        """Wait for cancelled handlers to clean up."""
        await asyncio.gather(*self._awaiting.values(), return_exceptions=True)

    async def _call(self, assignment: Assignment) -> Result | WorkFailed:
        answer: object
        try:
            if inspect.iscoroutinefunction(self._handler):
                answer = self._handler(assignment)
            else:
                answer = await self._on_thread(assignment)
            if inspect.isawaitable(answer):
                task = self._awaiting[assignment.cancelled] = asyncio.ensure_future(answer)
                if assignment.cancelled.is_set():
                    task.cancel()
                answer = await task
        except WorkFailed as failure:
            return failure
        except asyncio.CancelledError:
            return WorkFailed("The handler was cancelled.")
        except Exception as error:
            log.exception("The handler raised an exception on work %s", assignment.id)
            return WorkFailed(f"{type(error).__name__}: {error}")
        finally:
            self._awaiting.pop(assignment.cancelled, None)
        return answer if isinstance(answer, Result) else Result(answer)

    def _on_thread(self, assignment: Assignment) -> asyncio.Future[object]:
        answer: Future[object] = Future()
        answer.set_running_or_notify_cancel()

        def call() -> None:
            try:
                answer.set_result(self._handler(assignment))
            except (SystemExit, StopIteration) as error:  # Neither can pass through an event loop.
                answer.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                answer.set_exception(error)

        # Not a pool's thread: the interpreter waits for those, so a stuck handler would block the exit.
        threading.Thread(target=call, name=f"turnout-{assignment.node}", daemon=True).start()
        return asyncio.wrap_future(answer)
