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
from turnout.service.artifacts import Upload, attach
from turnout.service.memory import Memory
from turnout.store.batch import new_id
from turnout.store.postgres import Store
from turnout.tasks import TaskContext
from turnout.wire.artifacts import Artifact
from turnout.wire.memory import MemoryCall
from turnout.worker.script_memory import ScriptMemory

T = TypeVar("T")


class StoreKeeper:
    """A `tasks.Keeper`. Make it on the worker's loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._memory = Memory(store)
        self._scripts = ScriptMemory()
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()

    def complete(self, call: Coroutine[Any, Any, Any]) -> Any:
        if threading.get_ident() == self._thread:
            return call
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()

    async def attach(
        self, step_id: str, token: str, name: str, source: Source, media_type: str | None, commit: str | None
    ) -> Artifact:
        async with reading(name, source) as pieces:
            return await _through_outages(
                lambda: attach(self._store, step_id, token, Upload(name, pieces(), media_type, commit))
            )

    async def use_memory(self, step_id: str, token: str, call: MemoryCall) -> Any:
        return await _through_outages(partial(self._memory.as_holder, step_id, token, call, new_id()))

    def lend_memory(self, step_id: str, token: str) -> AbstractAsyncContextManager[dict[str, str]]:
        return self._scripts.lend(partial(self.use_memory, step_id, token))

    def close(self) -> None:
        self._scripts.close()


@asynccontextmanager
async def keeping_for_script(ctx: TaskContext) -> AsyncIterator[dict[str, str]]:
    """A script's environment for artifacts and memory. Its files are attached unless the block raises."""
    if ctx.keeper is None:
        yield {}
        return
    with Outbox() as outbox:
        async with ctx.keeper.lend_memory(ctx.step_id, ctx.token) as memory:
            yield {**outbox.environment, **memory, **_path_to_turnout()}
        await outbox.deliver(ctx.attach, ctx.log)


@cache
def _path_to_turnout() -> dict[str, str]:
    """For `turnout memory`, when the worker was started by its full path."""
    if shutil.which("turnout"):
        return {}
    return {"PATH": os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])}


async def _through_outages(action: Callable[[], Awaitable[T]]) -> T:
    """An attempt's work is not thrown away because the database is gone for a while."""
    while True:
        try:
            return await action()
        except Unavailable:
            await asyncio.sleep(1)
