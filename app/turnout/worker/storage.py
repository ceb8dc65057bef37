"""Artifacts and memory for a worker's attempts, straight from the database."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, TypeVar

from turnout.artifacts.sources import Source, reading
from turnout.errors import Unavailable
from turnout.service.collaboration.artifacts import Artifacts, Upload, attach
from turnout.service.collaboration.memory import Memory
from turnout.service.long_polls import LongPolls
from turnout.service.runs.history import History
from turnout.service.work.claims import as_holder
from turnout.store import queries
from turnout.store.postgres import Store
from turnout.store.write.batch import new_id
from turnout.task_context import Storage
from turnout.wire.artifacts import Artifact
from turnout.wire.memory import MemoryCall
from turnout.wire.scripts import ArtifactCall
from turnout.worker.scripts.access import Reply, ScriptAccess

T = TypeVar("T")


class WorkerStorage(Storage):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._artifacts = Artifacts(store, History(store, LongPolls(store.listener)))
        self._memory = Memory(store)
        self._scripts = ScriptAccess()

    async def attach(
        self, step_id: str, token: str, name: str, source: Source, media_type: str | None, commit: str | None
    ) -> Artifact:
        async with reading(name, source) as pieces:
            return await through_outages(
                lambda: attach(self._store, step_id, token, Upload(name, pieces(), media_type, commit))
            )

    async def read_artifact(self, step_id: str, token: str, id: str, name: str | None) -> bytes:
        _, chunks = await self._open(step_id, token, ArtifactCall(id, name))
        return b"".join([chunk async for chunk in chunks])

    async def use_memory(self, step_id: str, token: str, call: MemoryCall) -> Any:
        return await through_outages(partial(self._memory.as_holder, step_id, token, call, new_id()))

    def lend_access(self, step_id: str, token: str) -> AbstractAsyncContextManager[dict[str, str]]:
        return self._scripts.lend(partial(self._serve_script, step_id, token))

    def close(self) -> None:
        self._scripts.close()

    async def _serve_script(self, step_id: str, token: str, call: MemoryCall | ArtifactCall) -> Reply:
        if isinstance(call, MemoryCall):
            return await self.use_memory(step_id, token, call), None
        artifact, chunks = await self._open(step_id, token, call)
        return artifact.size, chunks

    async def _open(
        self, step_id: str, token: str, call: ArtifactCall
    ) -> tuple[Artifact, AsyncIterator[bytes]]:
        await through_outages(partial(as_holder, queries.holds_claim, self._store, step_id, token))
        digest = call.id if call.name is None else (await self._artifacts.named(call.id, call.name)).digest
        return await self._artifacts.open(digest)


async def through_outages(action: Callable[[], Awaitable[T]]) -> T:
    """Retry an action while the database is unavailable, so that an outage wastes no attempt."""
    while True:
        try:
            return await action()
        except Unavailable:
            await asyncio.sleep(1)
