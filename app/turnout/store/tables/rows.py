"""Rows of `run_columns`, `work_columns` and `lane_columns`, as the engine's records."""

import msgspec
from psycopg.rows import TupleRow

from turnout.definition.model.lanes import Lane
from turnout.engine.core.cursor import Cursor
from turnout.engine.core.state import NO_ORIGIN, Detail, Origin, Run, Work
from turnout.store.connections.pools import Connection
from turnout.store.tables.plans import Plans
from turnout.wire import Failure

RUN_WIDTH = 20
WORK_WIDTH = len(Work.__struct_fields__)

read_cursor = msgspec.json.Decoder(Cursor).decode
read_failure = msgspec.json.Decoder(Failure).decode
read_detail = msgspec.json.Decoder(Detail).decode


async def read_runs(connection: Connection, plans: Plans, rows: list[TupleRow]) -> list[Run]:
    """Each row holds a run's columns, then its work's."""
    by_version = await plans.many(connection, {row[2] for row in rows})
    return [
        Run(
            id,
            root_id,
            by_version[version_id].graphs[graph],
            read_cursor(cursor),
            status,
            priority,
            input_seq,
            created_at,
            last_seq,
            output_seq,
            ended_at,
            error and read_failure(error),
            parent_id,
            parent_step,
            position,
            ancestors,
            NO_ORIGIN if parent_id else Origin(key, None, started_by, labels),
            work[0] and Work(*work[:WORK_WIDTH]),
        )
        for (
            id,
            root_id,
            version_id,
            graph,
            cursor,
            status,
            priority,
            input_seq,
            created_at,
            last_seq,
            output_seq,
            ended_at,
            error,
            parent_id,
            parent_step,
            position,
            ancestors,
            key,
            started_by,
            labels,
            *work,
        ) in rows
    ]


def read_lane(row: TupleRow) -> Lane:
    kind, queue, task, tools, skills, fresh, profiles, workspace, *_ = row
    return Lane(kind, queue, task, frozenset(tools), frozenset(skills), fresh, frozenset(profiles), workspace)
