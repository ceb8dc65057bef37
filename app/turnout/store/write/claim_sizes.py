"""Bounding the inputs and prompts that go to agents with their claims."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from turnout import limits
from turnout.engine.core.state import Work
from turnout.store.connections.pools import Connection, fetch
from turnout.store.write.commands import Command, Demand
from turnout.values import Value, dumps

# A transaction may grant hundreds of claims, so it reads no payload that is larger than this for an agent.
INLINE_BYTES = 64 * limits.KIB
LEFT_OUT = Value("")  # stands for such a payload


async def sizes_of(connection: Connection, found: Sequence[Work]) -> dict[str, int]:
    """The bytes of each one's input and brief, by run."""
    wanted = dumps([{"run_id": w.run_id, "input": w.input_seq, "step": w.step} for w in found])
    return dict(await fetch(connection, "claim_sizes", work=wanted))


class ClaimSizes:
    """The bytes of input and prompt that each of a transaction's commands has been granted."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._by_run: dict[str, int] = {}
        self._granted: Counter[Command[Any]] = Counter()

    async def measure(self, found: Sequence[Work], takers: Sequence[tuple[Command[Any], Demand]]) -> None:
        """Only if an agent asks for several. A single claim always fits, and a worker's fill its slots."""
        if len(found) > 1 and any(_is_bounded(demand) for _, demand in takers):
            self._by_run |= await sizes_of(self._connection, found)

    def fills(self, command: Command[Any], demand: Demand, work: Work) -> bool:
        """Count a claim, and say whether the command's answer is now full."""
        if not _is_bounded(demand):
            return False
        self._granted[command] += self._by_run.get(work.run_id, 0)
        return self._granted[command] >= limits.PAGE_BYTES


def _is_bounded(demand: Demand) -> bool:
    return demand.limit > 1 and demand.for_job is None
