"""Finding a step by its id, whether or not it has ended."""

from typing import NamedTuple

from turnout.definition.plan import PlannedNode
from turnout.engine.state import Run, step_id
from turnout.errors import NotFound
from turnout.service import ids
from turnout.store.batch import no_such_run
from turnout.store.connections import Connection, fetch
from turnout.store.postgres import Store
from turnout.store.rows import read_runs
from turnout.values import Value, clean


class FoundStep(NamedTuple):
    run: Run
    number: int
    node: PlannedNode
    brief: Value | None

    @property
    def id(self) -> str:
        return step_id(self.run.id, self.number)

    @property
    def ended(self) -> bool:
        return self.run.ended_at is not None or self.run.cursor.step != self.number


async def find_run(store: Store, id: str) -> Run:
    async def read(connection: Connection) -> list[Run]:
        rows = await fetch(connection, "get_runs", ids=[ids.run_id(id)], values=False)
        return await read_runs(connection, store.plans, rows)

    for run in await store.using(read):
        return run
    raise no_such_run(id)


async def find_step(store: Store, id: str) -> FoundStep:
    try:
        run_id, number = ids.step_id(id)
    except NotFound:
        raise NotFound(
            "step_not_found", f"There is no step {clean(id, 100)}. A step's id is RUN_ID.NUMBER."
        ) from None
    # The run comes second, so that it is no older than the step.
    starts = await store.fetch("step_start", run=run_id, step=number)
    run = await find_run(store, run_id)
    for node, brief in starts:
        return FoundStep(run, number, run.graph.nodes[node], brief and Value(brief))
    raise NotFound("step_not_found", f"The run {run_id} has no step {number}.")
