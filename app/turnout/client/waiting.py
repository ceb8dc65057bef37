"""Waiting for runs to end, given the ways to read them."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, TypeAlias, TypeVar

from turnout import limits
from turnout.wire import Run, RunOutput

Ended = TypeVar("Ended", bound=Run | RunOutput)
ReadEnded: TypeAlias = Callable[[list[str]], Awaitable[list[Ended]]]


class GetRun(Protocol):
    async def __call__(self, run_id: str, *, wait: float) -> Run: ...


def deadline_in(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


async def ended_runs(
    get_run: GetRun, read_ended: ReadEnded[Ended], per_call: int, ids: Sequence[str], deadline: float
) -> list[Run | Ended]:
    """Return these runs in order, once they have ended. Raises `TimeoutError` at the deadline.

    It waits for one with `get_run`. Then `read_ended` tells which others of its `per_call` have ended.
    """
    ended: dict[str, Run | Ended] = {}
    for first in range(0, len(ids), per_call):
        pending = list(dict.fromkeys(ids[first : first + per_call]))
        while pending:
            last = pending.pop()
            ended[last] = await ended_run(get_run, last, deadline)
            if pending:
                ended.update({run.id: run for run in await read_ended(pending)})
            # Runs tend to end in the order of their starts, but priorities may reverse that.
            pending = [id for id in reversed(pending) if id not in ended]
    return [ended[id] for id in ids]


async def ended_run(get_run: GetRun, run_id: str, deadline: float) -> Run:
    while True:
        left = max(0, deadline - time.monotonic())
        # The server keeps to `wait`. The margin bounds the time spent on one that is away or frozen.
        async with asyncio.timeout(None if left == math.inf else left + 2):
            run = await get_run(run_id, wait=round(min(left, limits.LONG_POLL_SECONDS / 2), 3))
        if run.ended:
            return run
        if time.monotonic() >= deadline:
            reason = run.waiting_on.message if run.waiting_on else ""
            raise TimeoutError(f"Run {run_id} has not ended in time, and goes on. {reason}".strip())
