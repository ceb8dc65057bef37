"""A task's `ctx` inside a task process, where whatever needs the database is passed to the worker."""

import asyncio
import itertools
import os
import pickle
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from turnout import values
from turnout.artifacts.sources import Source, reading
from turnout.task_context import Storage, TaskContext
from turnout.worker.pool.channel import Logged, Reply, Request, Run, ToWorker, frame

if TYPE_CHECKING:
    from turnout.wire.artifacts import Artifact
    from turnout.wire.memory import MemoryCall


class Outbox:
    """Sends each message at once, from any thread, so that a crash or a blocked loop holds none back."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.lock = threading.Lock()

    def send(self, message: ToWorker) -> None:
        data = frame([message])
        # If the worker has gone, so will this process. And a forked child has no connection.
        with self.lock, suppress(OSError):
            self._connection.sendall(data)

    def disown(self) -> None:
        self.lock = threading.Lock()
        self._connection.close()


class RemoteStorage(Storage):
    def __init__(self, outbox: Outbox) -> None:
        super().__init__()
        self.outbox = outbox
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
    __slots__ = ("_outbox", "call")

    def __init__(self, run: Run, storage: RemoteStorage) -> None:
        super().__init__(run.run_id, run.step_id, run.attempt, storage, run.token)
        self.call = run.id
        self._outbox = storage.outbox

    def _append(self, text: str) -> None:
        self._outbox.send(Logged(self.call, values.clean(text, len(text))))
