"""Waiting for runs to end, given the ways to read them."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from typing import Protocol

from turnout import limits
from turnout.wire import Run

_IDS_PER_CALL = 100  # Keeps the query under the 8 KB that proxies allow.


class Reader(Protocol):
    async def get_run(self, run_id: str, *, wait: float) -> Run: ...

    def runs(self, *, ids: Sequence[str]) -> AsyncIterator[Run]: ...


async def ended_runs(reader: Reader, ids: Sequence[str], timeout: float | None) -> AsyncIterator[Run]:
    """Yield these runs in order, once they have ended. Raises `TimeoutError` after `timeout` seconds."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    for first in range(0, len(ids), _IDS_PER_CALL):
        page = ids[first : first + _IDS_PER_CALL]
        ended: dict[str, Run] = {}
        while pending := [id for id in page if id not in ended]:
            # Runs tend to end in the order of their starts, so the last one is the one to wait for.
            last = pending.pop()
            ended[last] = await _ended(reader, last, deadline)
            if pending:
                ended.update({run.id: run async for run in reader.runs(ids=pending) if run.ended})
        for id in page:
            yield ended[id]


async def _ended(reader: Reader, run_id: str, deadline: float) -> Run:
    while True:
        left = max(0, deadline - time.monotonic())
        # The server keeps to `wait`. The margin bounds the time spent on one that is away or frozen.
        async with asyncio.timeout(None if left == math.inf else left + 2):
            run = await reader.get_run(run_id, wait=round(min(left, limits.LONG_POLL_SECONDS / 2), 3))
        if run.ended:
            return run
        if time.monotonic() >= deadline:
            reason = run.waiting_on.message if run.waiting_on else ""
            raise TimeoutError(f"Run {run_id} has not ended in time, and goes on. {reason}".strip())
