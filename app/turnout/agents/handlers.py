"""What a Python handler receives, and how it is called."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from turnout.agents.attempts import Attempt, Performer
from turnout.agents.link import log
from turnout.agents.outcomes import ClaimLost, Result, WorkFailed
from turnout.wire import Receipt, Work


class Assignment(Work, kw_only=True):
    """Claimed work, without its token. `cancelled` is set once its result is no longer wanted."""

    cancelled: threading.Event
    _attempt: Attempt

    @classmethod
    def of(cls, attempt: Attempt) -> "Assignment":
        work = {field: getattr(attempt.claim, field) for field in Work.__struct_fields__}
        return cls(**work, cancelled=threading.Event(), _attempt=attempt)

    @property
    def folder(self) -> Path | None:
        """The top of the step's checkout. What a `workspace: write` step leaves there is committed."""
        return self._attempt.folder

    @property
    def artifacts(self) -> Path:
        """A folder whose files are attached to the step when the attempt ends."""
        return self._attempt.outbox().path

    def log(self, text: object) -> None:
        """Add a line to the step's log, from any thread."""
        if not self.cancelled.is_set():
            self._attempt.lost.get_loop().call_soon_threadsafe(self._attempt.log.line, str(text))


Handler = Callable[[Assignment], object]


class Handlers(Performer):
    """Runs a handler for the claim loop, which lives on another thread.

    An async handler runs on the loop that made this object, and a blocking one on a thread of its own.
    """

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._home = asyncio.get_running_loop()
        self._awaiting: dict[threading.Event, asyncio.Future[object]] = {}

    async def perform(self, attempt: Attempt) -> Receipt:
        assignment = Assignment.of(attempt)
        attempt.lost.add_done_callback(lambda _: self._cancel(assignment))
        try:
            calling = asyncio.run_coroutine_threadsafe(self._call(assignment), self._home)
            outcome = await asyncio.wrap_future(calling)
        except asyncio.CancelledError:
            self._cancel(assignment)
            raise
        if attempt.lost.done():
            raise ClaimLost(attempt.lost.result())
        if isinstance(outcome, WorkFailed):
            raise outcome
        attempt.usage = outcome.usage
        return await attempt.submit(outcome.output)

    def _cancel(self, assignment: Assignment) -> None:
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
