"""Queues: how much waits in each, and pausing one."""

from turnout import wire
from turnout.definition.wording import suggest
from turnout.errors import NotFound
from turnout.service.access.roles import Caller, queues_for, require
from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store
from turnout.store.tables.catalog import changing
from turnout.store.tables.rows import read_lane
from turnout.store.write.announcement import announce_ready
from turnout.values import clean


class Queues:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def all(self) -> list[wire.Queue]:
        return await self._read(None)

    async def set_paused(self, caller: Caller, name: str, paused: bool) -> wire.Queue:
        """Nothing more is claimed from a paused queue. Live claims may finish."""
        require(caller, "pause or resume a queue", "app")
        queues_for(caller, name := clean(name, 200))
        if name not in (known := [queue.name for queue in await self.all()]):
            raise NotFound(
                "queue_not_found", f'No workflow or task uses a queue "{name}".{suggest(name, known)}'
            )

        async def change(connection: Connection) -> None:
            await fetch(connection, "pause_queue" if paused else "resume_queue", queue=name, by=caller.owner)
            lanes = [read_lane(row) for row in await fetch(connection, "renumber_lanes", queue=name)]
            if not paused:
                await announce_ready(connection, lanes)

        await changing(self._store, change)
        return (await self._read(name))[0]

    async def _read(self, name: str | None) -> list[wire.Queue]:
        rows = await self._store.fetch("list_queues", queue=name)
        return [wire.Queue(queue, at is not None, at, *rest) for queue, at, *rest in rows]
