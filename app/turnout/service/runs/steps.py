"""Finding a run or a step by its id, whether or not it has ended."""

from typing import NamedTuple

from turnout.definition.plan import PlannedNode
from turnout.engine.core.state import Run, step_id
from turnout.errors import NotFound
from turnout.service import ids
from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store
from turnout.store.tables.plans import Plans
from turnout.store.tables.rows import read_runs
from turnout.store.write.batch import no_such_run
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


async def read_run(connection: Connection, plans: Plans, id: str) -> Run:
    rows = await fetch(connection, "get_runs", ids=[ids.run_id(id)], values=False)
    for run in await read_runs(connection, plans, rows):
        return run
    raise no_such_run(id)


async def find_run(store: Store, id: str) -> Run:
    return await store.using(lambda connection: read_run(connection, store.plans, id))


def place_of(id: str) -> tuple[str, int]:
    """A step's run and number, where a caller asks for a step and not for its work."""
    try:
        return ids.step_id(id)
    except NotFound:
        raise NotFound(
            "step_not_found", f"There is no step {clean(id, 100)}. A step's id is RUN_ID.NUMBER."
        ) from None


async def find_step(store: Store, id: str) -> FoundStep:
    run_id, number = place_of(id)
    # The run comes second, so that it is no older than the step.
    starts = await store.fetch("step_start", run=run_id, step=number)
    run = await find_run(store, run_id)
    for node, brief in starts:
        planned = run.node if run.cursor.step == number else run.graph.nodes[node]
        return FoundStep(run, number, planned, brief and Value(brief))
    raise no_such_step(run_id, number)


def no_such_step(run_id: str, number: int) -> NotFound:
    return NotFound("step_not_found", f"The run {run_id} has no step {number}.")
