"""What attempts keep beside their results: artifacts and memory. A worker goes straight to the database."""

import asyncio
import os
import shutil
import sysconfig
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cache, partial
from typing import Any, TypeVar

from turnout.artifacts.outbox import Outbox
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
from turnout.tasks import TaskContext
from turnout.wire.artifacts import Artifact
from turnout.wire.memory import MemoryCall
from turnout.wire.scripts import ArtifactCall
from turnout.worker.script_access import Reply, ScriptAccess

T = TypeVar("T")


class StoreKeeper:
    """A `task_context.Keeper`. Make it on the worker's loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._artifacts = Artifacts(store, History(store, LongPolls(store.listener)))
        self._memory = Memory(store)
        self._scripts = ScriptAccess()
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()

    def complete(self, call: Coroutine[Any, Any, Any]) -> Any:
        if threading.get_ident() == self._thread:
            return call
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()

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


@asynccontextmanager
async def keeping_for_script(ctx: TaskContext) -> AsyncIterator[dict[str, str]]:
    """A script's environment for artifacts and memory. Its files are attached unless the block raises."""
    if ctx.keeper is None:
        yield {}
        return
    with Outbox() as outbox:
        async with ctx.keeper.lend_access(ctx.step_id, ctx.token) as access:
            yield {**outbox.environment, **access, **_path_to_turnout()}
        await outbox.deliver(ctx.attach, ctx.log)


@cache
def _path_to_turnout() -> dict[str, str]:
    """For `turnout memory` and `turnout artifacts`, when the worker was started by its full path."""
    if shutil.which("turnout"):
        return {}
    return {"PATH": os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])}


async def through_outages(action: Callable[[], Awaitable[T]]) -> T:
    """An attempt's work is not thrown away because the database is gone for a while."""
    while True:
        try:
            return await action()
        except Unavailable:
            await asyncio.sleep(1)
