"""Gives memory back to the system once a burst of large values has passed.

Left alone, a process keeps its high-water mark: libpq never shrinks a connection's buffers, and glibc keeps
most of what has been freed. A busy process is about to use all that again, so this acts only on a quiet one.
"""

import asyncio
import ctypes
import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import psutil

from turnout.limits import MIB
from turnout.store.connections.pools import cancel_and_wait

_LOOK_SECONDS = 0.5
_QUIET_CPU_SECONDS = 0.05  # between two looks
_SLACK_BYTES = 12 * MIB
_START_UP_BYTES = 12 * MIB  # A new process has yet to build its routes or load its tools.


class Trimmer:
    def __init__(self, reconnect: Callable[[], Awaitable[None]]) -> None:
        self._reconnect = reconnect
        self._process = psutil.Process()
        self._resting_bytes = self._resident_bytes() + _START_UP_BYTES

    async def run(self) -> None:
        while True:
            before = time.process_time()
            await asyncio.sleep(_LOOK_SECONDS)
            if time.process_time() - before < _QUIET_CPU_SECONDS:
                await self.trim_if_grown()

    async def trim_if_grown(self) -> None:
        resident = self._resident_bytes()
        if resident <= self._resting_bytes + _SLACK_BYTES:
            self._resting_bytes = min(self._resting_bytes, resident)
            return
        await self._reconnect()
        gc.collect()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
            trim(0)
        self._resting_bytes = self._resident_bytes()

    def _resident_bytes(self) -> int:
        return self._process.memory_info().rss


@asynccontextmanager
async def trimming(reconnect: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    running = asyncio.create_task(Trimmer(reconnect).run())
    try:
        yield
    finally:
        await cancel_and_wait(running)
