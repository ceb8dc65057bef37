"""Programs between two advances. Losing one costs only a replay of its journal."""

import asyncio
from contextlib import suppress

from cachetools import LRUCache
from pydantic_monty import MontyError

from turnout import limits
from turnout.worker.cells.program import Program

LIVE = 8
_LIVE_SECONDS = 2
_FROZEN_BYTES = 64 * limits.MIB
_BYTES_BESIDES = 16_384


class Paused:
    """A cache of programs. A few keep their process briefly, as a result is often near. Others are bytes."""

    def __init__(self) -> None:
        self._live: dict[str, tuple[Program, asyncio.TimerHandle]] = {}
        self._freezing: dict[asyncio.Task[None], str] = {}
        self._frozen: LRUCache[str, Program] = LRUCache(
            _FROZEN_BYTES, lambda program: len(program.frozen) + program.calls.weight + _BYTES_BESIDES
        )

    def keep(self, step_id: str, program: Program) -> None:
        if step_id in self._live or len(self._live) == LIVE:
            self._freeze(step_id if step_id in self._live else next(iter(self._live)))
        timer = asyncio.get_running_loop().call_later(_LIVE_SECONDS, self._freeze, step_id)
        self._live[step_id] = program, timer

    async def take(self, step_id: str) -> Program | None:
        if step_id in self._live:
            return self._leave_live(step_id)
        if freezing := [task for task, id in self._freezing.items() if id == step_id]:
            await asyncio.wait(freezing)
        return self._frozen.pop(step_id, None)

    async def close(self) -> None:
        while self._live:
            await self._leave_live(next(iter(self._live))).close()
        await asyncio.gather(*self._freezing)

    def _leave_live(self, step_id: str) -> Program:
        program, timer = self._live.pop(step_id)
        timer.cancel()
        return program

    def _freeze(self, step_id: str) -> None:
        async def freeze(program: Program) -> None:
            with suppress(MontyError, ValueError):  # Its process has died, or it is too large to keep.
                await program.freeze()
                self._frozen[step_id] = program

        task = asyncio.create_task(freeze(self._leave_live(step_id)))
        self._freezing[task] = step_id
        task.add_done_callback(self._freezing.pop)
