"""The graph that a run walks, and how each of its nodes stands."""

from typing import Any

from turnout import wire
from turnout.definition.plan import SETTLING
from turnout.engine.core.state import Run, step_id
from turnout.service.runs.steps import find_run
from turnout.store.postgres import Store

# Over the default limit of a run's steps, and few enough that a run of a million costs no more.
_RECENT_ENTRIES = 10_000
_DRAWN = {"kind", "label", "next", "on_failure", "cases"}


async def graph_of(store: Store, id: str) -> wire.RunGraph:
    run = await find_run(store, id)
    visits = await store.fetch("latest_visits", run=run.id, entries=_RECENT_ENTRIES)
    nodes = {
        name: node.model.model_dump(mode="json", exclude_unset=True, include=_DRAWN)
        for name, node in run.graph.nodes.items()
        if name != SETTLING
    }
    states = [_state(run, *row) for row in visits if row[0] != SETTLING]
    return wire.RunGraph(run.graph.path, run.graph.first, nodes, states)


def _state(run: Run, node: str, step: int, last_entry: str, visits: int) -> wire.NodeState:
    status: Any = last_entry.removeprefix("step.")
    if step == run.cursor.step and run.ended_at is None:
        active = run.cursor.fan is not None or (run.work is not None and run.work.state == "claimed")
        status = "running" if active else "waiting"
    return wire.NodeState(node, "running" if status == "started" else status, step_id(run.id, step), visits)
