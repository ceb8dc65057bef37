"""A schedule's row."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from psycopg.rows import TupleRow

from turnout import values, wire
from turnout.store.connections.pools import Connection, fetch


class Progress(Struct, omit_defaults=True):
    next_at: float | None = None
    owed: list[float] = []  # ticks that have come, and whose runs are yet to start
    recent: list[wire.Tick] = []


class Stored(Struct):
    """`workflow_id` lets the schedule follow a rename."""

    name: str
    workflow_id: str
    settings: wire.PutSchedule
    progress: Progress
    paused: bool
    updated_by: str
    updated_at: datetime | None = None
    workflow: str | None = None
    running: bool = False  # whether its last run has not ended
    last_run: str | None = None
    not_before: float = 0

    @property
    def due_at(self) -> float | None:
        first = self.progress.owed[0] if self.progress.owed else self.progress.next_at
        return None if first is None else max(first, self.not_before)


async def read(connection: Connection, query: str, /, **arguments: Any) -> list[Stored]:
    return from_rows(await fetch(connection, query, **arguments))


def from_rows(rows: list[TupleRow]) -> list[Stored]:
    return [
        Stored(
            name,
            workflow_id,
            msgspec.json.decode(settings, type=wire.PutSchedule),
            msgspec.json.decode(progress, type=Progress),
            *rest,
        )
        for name, workflow_id, settings, progress, *rest in rows
    ]


async def put(connection: Connection, schedule: Stored) -> None:
    await fetch(
        connection,
        "put_schedule",
        name=schedule.name,
        workflow_id=schedule.workflow_id,
        settings=values.dumps(schedule.settings),
        paused=schedule.paused,
        by=schedule.updated_by,
    )
    await advance(connection, [schedule])


async def advance(connection: Connection, schedules: list[Stored]) -> None:
    rows = [
        {"name": s.name, "progress": values.dumps(s.progress), "last_run": s.last_run, "due_at": s.due_at}
        for s in schedules
    ]
    await fetch(connection, "advance_schedules", schedules=values.dumps(rows))


async def now(connection: Connection) -> float:
    seconds: float = (await fetch(connection, "read_clock"))[0][0]
    return seconds
