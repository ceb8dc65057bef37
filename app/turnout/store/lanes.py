"""This process's copy of the lanes, and which of them each kind of claimant may take from."""

from collections.abc import Iterable

import msgspec
from cachetools import LRUCache

from turnout import values
from turnout.definition.lanes import CODE_KINDS, Capabilities, Lane
from turnout.store.connections import Connection, fetch
from turnout.store.jobs import job_queue
from turnout.store.rows import read_lane


class Lanes:
    def __init__(self) -> None:
        self.by_id: dict[int, Lane] = {}
        self.paused: set[int] = set()
        self.newest: int | None = None
        self._eligible: LRUCache[Capabilities, frozenset[int]] = LRUCache(1024)

    async def reload(self, connection: Connection) -> None:
        rows = await fetch(connection, "all_lanes")
        self.by_id.update((row[0], read_lane(row)) for row in rows)
        self.paused = {row[0] for row in rows if row[-2]}
        self.newest = max((row[-1] for row in rows), default=None)
        self._eligible.clear()

    def eligible(self, capabilities: Capabilities) -> frozenset[int]:
        ids = self._eligible.get(capabilities)
        if ids is None:
            ids = (
                frozenset(id for id, lane in self.by_id.items() if not capabilities.lacks(lane)) - self.paused
            )
            self._eligible[capabilities] = ids
        return ids


async def add_lanes(connection: Connection, lanes: Iterable[Lane]) -> None:
    """The caller holds the catalog's lock, which keeps the lanes' numbers in commit order."""
    rows = [
        {
            **msgspec.structs.asdict(lane),
            "id": lane.identity(),
            "job_queue": job_queue(lane) if lane.kind in CODE_KINDS else None,
        }
        for lane in lanes
    ]
    await fetch(connection, "add_lanes", lanes=values.dumps(rows))
