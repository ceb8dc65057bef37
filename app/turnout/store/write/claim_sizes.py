"""Bounding the inputs and prompts that go to agents with their claims."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from turnout import limits
from turnout.engine.core.state import Work
from turnout.store import queries
from turnout.store.connections.pools import Connection
from turnout.store.write.commands import Command, Demand
from turnout.values import Value

# A transaction may grant hundreds of claims, so it reads no payload that is larger than this for an agent.
INLINE_BYTES = 64 * limits.KIB
LEFT_OUT = Value("")  # stands for such a payload


class ClaimSizes:
    """The bytes of input and prompt that each of a transaction's commands has been granted."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._by_run: dict[str, int] = {}
        self._granted: Counter[Command[Any]] = Counter()

    async def measure(self, found: list[Work], takers: Sequence[tuple[Command[Any], Demand]]) -> None:
        """Read the sizes if an agent wants several. One claim always fits, and slots bound a worker's."""
        if len(found) > 1 and any(_is_bounded(demand) for _, demand in takers):
            self._by_run |= await queries.claim_sizes(self._connection, found)

    def fills(self, command: Command[Any], demand: Demand, work: Work) -> bool:
        """Count a claim, and say whether the command's answer is now full."""
        if not _is_bounded(demand):
            return False
        self._granted[command] += self._by_run.get(work.run_id, 0)
        return self._granted[command] >= limits.PAGE_BYTES


def _is_bounded(demand: Demand) -> bool:
    return demand.limit > 1 and not demand.by_worker
