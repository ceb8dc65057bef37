"""Decoding stored rows and JSON into the engine's records."""

from collections.abc import Sequence

import msgspec

from turnout.definition.plan import Plan
from turnout.engine import StoredCursor
from turnout.engine.core.state import NO_ORIGIN, Origin, Run, Work
from turnout.store.queries.binding import Db
from turnout.store.queries.runs import RunRow, StoredRun
from turnout.store.tables.plans import Plans
from turnout.wire import Failure

read_cursor = msgspec.json.Decoder(StoredCursor).decode
read_failure = msgspec.json.Decoder(Failure).decode


async def read_runs(db: Db, plans: Plans, rows: Sequence[StoredRun]) -> list[Run]:
    """Build the engine's runs from their rows, loading any version that is not yet compiled."""
    by_version = await plans.many(db, {row.run.version_id for row in rows})
    return [read_run(row.run, row.work, by_version[row.run.version_id]) for row in rows]


def read_run(row: RunRow, work: Work | None, plan: Plan) -> Run:
    return Run(
        row.id,
        row.root_id,
        plan.graphs[row.graph],
        read_cursor(row.cursor),
        row.status,
        row.priority,
        row.input_seq,
        row.created_at,
        row.last_seq,
        row.output_seq,
        row.ended_at,
        read_failure(row.error) if row.error else None,
        row.parent_id,
        row.parent_step,
        row.position,
        row.ancestors,
        NO_ORIGIN if row.parent_id else Origin(row.key, None, row.started_by, row.labels),
        work,
    )
