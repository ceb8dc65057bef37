"""The work that is ready and who could take it, read at a cost that does not grow with the backlog."""

from typing import NamedTuple

import msgspec

from turnout.definition.model.lanes import CODE_KINDS, Capabilities, Lane
from turnout.service.runs.views import Takers
from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store
from turnout.store.tables.rows import read_lane

MOST_COUNTED = 10_000

read_capabilities = msgspec.json.Decoder(Capabilities).decode


class LaneBacklog(NamedTuple):
    lane: Lane
    ready: int  # up to MOST_COUNTED
    oldest_wait: float


class Backlog(NamedTuple):
    lanes: list[LaneBacklog]
    workers: list[Capabilities]
    slots: int
    busy_slots: int
    paused_queues: frozenset[str]
    sweeper_lag: float

    def is_unserved(self, lane: Lane) -> bool:
        """Only of code: agents and people do not say that they are there."""
        return lane.kind in CODE_KINDS and all(worker.lacks(lane) for worker in self.workers)


async def read_backlog(connection: Connection) -> Backlog:
    lanes = await fetch(connection, "lane_backlogs", most=MOST_COUNTED)
    workers = await fetch(connection, "live_workers")
    [(busy,)] = await fetch(connection, "busy_slots")
    [(lag,)] = await fetch(connection, "sweeper_lag")
    return Backlog(
        [LaneBacklog(read_lane(row), *row[-2:]) for row in lanes],
        [read_capabilities(capabilities) for capabilities, _ in workers],
        sum(slots for _, slots in workers),
        busy,
        frozenset(queue for (queue,) in await fetch(connection, "paused_queue_names")),
        lag,
    )


async def read_takers(store: Store) -> Takers:
    [(workers, paused)] = await store.fetch("takers")
    return Takers([read_capabilities(worker) for worker in workers], frozenset(paused))
