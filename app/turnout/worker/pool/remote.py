"""A task's `ctx` inside a task process, where whatever needs the database is passed to the worker."""

import asyncio
import itertools
import os
import pickle
import socket
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from turnout import values
from turnout.artifacts.sources import Source, reading
from turnout.task_context import Storage, TaskContext
from turnout.worker.credentials import mask_credentials
from turnout.worker.pool.channel import Logged, Progressed, Reply, Request, Run, ToWorker, frame

if TYPE_CHECKING:
    from turnout.wire.artifacts import Artifact
    from turnout.wire.memory import MemoryCall

_PROGRESS_SECONDS = 0.1


class Outbox:
    """Sends each message at once, from any thread, so that a crash or a blocked loop holds none back."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.lock = threading.Lock()
        self._senders: set[int] = set()

    def send(self, message: ToWorker) -> None:
        data, thread = frame([message]), threading.get_ident()
        if thread in self._senders:
            return  # A signal's handler or a finalizer has logged in mid-send, and would wait for ever.
        try:
            self._senders.add(thread)
            # If the worker has gone, so will this process. And a forked child has no connection.
            with self.lock, suppress(OSError):
                self._connection.sendall(data)
        finally:
            self._senders.discard(thread)

    def disown(self) -> None:
        self.lock = threading.Lock()
        self._connection.close()


class RemoteStorage(Storage):
    def __init__(self, outbox: Outbox) -> None:
        super().__init__()
        self.outbox = outbox
        self.loop = asyncio.get_running_loop()
        self._waiting: dict[int, asyncio.Future[bytes]] = {}
        self._ids = itertools.count()

    def on_reply(self, reply: Reply) -> None:
        if not (waiting := self._waiting.pop(reply.id)).done():
            waiting.set_result(reply.outcome)

    async def attach(
        self, step_id: str, token: str, name: str, source: Source, media_type: str | None, commit: str | None
    ) -> "Artifact":
        async with reading(name, source) as pieces:
            with tempfile.NamedTemporaryFile() as copy:
                path = Path(source if isinstance(source, os.PathLike) else copy.name).absolute()
                if not isinstance(source, os.PathLike):
                    async for piece in pieces():
                        copy.write(piece)
                    copy.flush()
                artifact: Artifact = await self._ask(
                    "attach", step_id, token, name, str(path), media_type, commit
                )
                return artifact

    async def read_artifact(self, step_id: str, token: str, id: str, name: str | None) -> bytes:
        content: bytes = await self._ask("read_artifact", step_id, token, id, name)
        return content

    async def use_memory(self, step_id: str, token: str, call: "MemoryCall") -> Any:
        return await self._ask("use_memory", step_id, token, call)

    async def _ask(self, method: str, *arguments: object) -> Any:
        request = Request(next(self._ids), method, values.dumps(arguments))
        waiting = self._waiting[request.id] = asyncio.get_running_loop().create_future()
        self.outbox.send(request)
        outcome = pickle.loads(await waiting)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


class RemoteContext(TaskContext):
    __slots__ = ("_loop", "_next_progress_at", "_outbox", "_progress_is_unsent", "call")

    def __init__(self, run: Run, storage: RemoteStorage) -> None:
        super().__init__(run.run_id, run.step_id, run.attempt, storage, run.token)
        self.call, self.traceparent, self.is_last = run.id, run.traceparent, run.is_last
        self._outbox, self._loop = storage.outbox, storage.loop
        self._next_progress_at, self._progress_is_unsent = 0.0, False

    def send_progress(self) -> None:
        if self._progress_is_unsent and self.reached:
            self._progress_is_unsent, self._next_progress_at = False, time.monotonic() + _PROGRESS_SECONDS
            done, total, note = self.reached
            self._outbox.send(Progressed(self.call, (done, total, note and _safe(note))))

    def _on_progress(self) -> None:
        """Send it now, or else leave it for a timer. An async task's loop may never yield to that timer."""
        has_timer, self._progress_is_unsent = self._progress_is_unsent, True
        if time.monotonic() >= self._next_progress_at:
            self.send_progress()
        elif not has_timer:
            self._loop.call_soon_threadsafe(self._loop.call_later, _PROGRESS_SECONDS, self.send_progress)

    def _append(self, text: str) -> None:
        self._outbox.send(Logged(self.call, _safe(text)))


def _safe(text: str) -> str:
    text = mask_credentials(text)
    return values.clean(text, len(text))
