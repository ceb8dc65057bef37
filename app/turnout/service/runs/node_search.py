"""Finding what nodes of one kind have done under a run. Its plan says where not to look."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from turnout.definition.plan import PlannedGraph, PlannedNode
from turnout.engine.core.state import Run
from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store

_PAGE = 2000


class Sighting(NamedTuple):
    run_id: str
    seq: int
    node: PlannedNode
    detail: str


async def survey(store: Store, run: Run, kind: str, *, attempts: bool) -> AsyncIterator[Sighting]:
    """The ended attempts, or else the starts, of the run's and its descendants' steps of this kind."""
    own = list(run.graph.nodes.values())
    below = [node for graph in _graphs_below(run.graph) for node in graph.nodes.values()]
    # A cell may start any workflow.
    anything = any(node.kind == "cell" for node in own + below)
    names = {node.id for node in own + below if node.kind == kind}
    after = 0

    async def read(connection: Connection) -> list[Sighting]:
        rows = await fetch(
            connection,
            "entries_at_nodes",
            run=run.id,
            root=run.root_id,
            below=anything or any(node.kind == kind for node in below),
            nodes=None if anything else list(names),
            attempts=attempts,
            after=after,
            limit=_PAGE,
        )
        plans = await store.plans.many(connection, {row[-2] for row in rows})
        return [
            Sighting(run_id, seq, plans[version].graphs[graph].nodes[node], detail)
            for run_id, seq, node, detail, version, graph in rows
        ]

    while anything or names:
        page = await store.using(read)
        for sighting in page:
            if sighting.node.kind == kind:
                yield sighting
        if len(page) < _PAGE:
            return
        after = page[-1].seq


def _graphs_below(top: PlannedGraph) -> set[PlannedGraph]:
    found: set[PlannedGraph] = set()
    pending = [top]
    while pending:
        bodies = {body for node in pending.pop().nodes.values() for body in node.bodies.values()} - found
        found |= bodies
        pending += bodies
    return found
