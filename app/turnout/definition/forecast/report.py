"""The forecast of a workflow and of all the workflows that it starts."""

import math
from collections.abc import Iterator
from graphlib import TopologicalSorter

from msgspec import Struct

from turnout.definition.forecast.bounds import graph_bounds
from turnout.definition.forecast.costs import AGENT_CALLS, CHILD_RUNS, STEPS, Cost, Costs
from turnout.definition.forecast.handovers import clashes
from turnout.definition.forecast.needs import Needs, needs_of
from turnout.definition.forecast.places import graph_name, node_name, written
from turnout.definition.model import spec
from turnout.definition.model.kinds import node_routes
from turnout.definition.plan import Plan, PlannedGraph, PlannedNode
from turnout.definition.wording import listing
from turnout.values import dumps


class Route(Struct):
    """`when` is an outcome, a case's test or, `on_failure`, an error code."""

    to: str
    when: str | None = None
    on_failure: bool = False

    @property
    def words(self) -> str:
        return f"on {self.when or 'failure'}" if self.on_failure else self.when or ""


class Child(Struct):
    """A graph that a node starts. `name` is a branch's or a member's, or else "each"."""

    name: str
    graph: str
    needs: list[str] = []
    sends_back: str | None = None


class Node(Struct):
    id: str
    kind: str
    label: str | None
    routes: list[Route]
    children: list[Child]


class Graph(Struct):
    """A workflow, or a body within one. A `lone` body is a single node."""

    name: str
    start: str
    lone: bool
    nodes: list[Node]


class Range(Struct):
    """With no `least`, no run can complete. With no `most`, `why` says what keeps it from being known."""

    least: int | None
    most: int | None
    why: str | None = None


class Caution(Struct):
    node: str
    message: str


class Forecast(Struct):
    """Counts are for a run and its descendants. `at_once` is the most steps that want someone together."""

    workflow: str
    steps: Range
    agent_calls: Range
    child_runs: Range
    at_once: int | None
    needs: Needs
    warnings: list[Caution]
    graphs: list[Graph]


def forecast(plan: Plan) -> Forecast:
    graphs = _reached(plan.top)
    costs: Costs = {}
    warnings: dict[PlannedGraph, list[Caution]] = {}
    for graph in TopologicalSorter(graphs).static_order():
        bounds = graph_bounds(graph, costs)
        costs[graph] = bounds.cost
        warnings[graph] = [
            Caution(node_name(node), message) for node, message in dict.fromkeys(clashes(graph))
        ]
        warnings[graph] += (_endless(graph, loop) for loop in bounds.endless_loops)
    total = costs[plan.top]
    return Forecast(
        plan.name,
        _range(total, STEPS),
        _range(total, AGENT_CALLS),
        _range(total, CHILD_RUNS),
        _finite(total.at_once),
        needs_of(graphs),
        [warning for graph in graphs for warning in warnings[graph]],
        [_graph(graph) for graph in graphs],
    )


def _reached(top: PlannedGraph) -> dict[PlannedGraph, list[PlannedGraph]]:
    """Each graph and those that it starts, in the order of reading."""
    found, pending = {}, [top]
    while pending:
        if (graph := pending.pop()) not in found:
            found[graph] = [body for node in graph.nodes.values() for body in node.bodies.values()]
            pending += reversed(found[graph])
    return found


def _endless(graph: PlannedGraph, loop: list[str]) -> Caution:
    message = (
        f'No "max_visits" ends the loop through {listing(loop, 6)}, so it is counted up to '
        f"the limit of {graph.plan.step_limit:,} steps."
    )
    return Caution(node_name(graph.nodes[loop[0]]), message)


def _range(cost: Cost, measure: str) -> Range:
    most = _finite(cost.most[measure])
    why = cost.unknown.get(measure, "It is too large to count.") if most is None else None
    return Range(_finite(cost.least[measure]), most, why)


def _finite(count: float) -> int | None:
    return int(count) if math.isfinite(count) else None


def _graph(graph: PlannedGraph) -> Graph:
    nodes = [
        Node(id, node.kind, node.model.label, list(_routes(node)), list(_children(node)))
        for id, node in written(graph).items()
    ]
    return Graph(graph_name(graph), graph.first, graph.lone, nodes)


def _children(node: PlannedNode) -> Iterator[Child]:
    for name, body in node.bodies.items():
        branch = node.model.branches[name] if isinstance(node.model, spec.ParallelNode) else spec.Branching()
        yield Child(name, graph_name(body), branch.needs, branch.sends_back.to if branch.sends_back else None)


def _routes(node: PlannedNode) -> Iterator[Route]:
    for (field, *keys), target in node_routes(node.model):
        when = str(keys[0]) if keys else None
        if field == "cases" and isinstance(node.model, spec.ConditionNode):
            case = node.model.cases[int(keys[0])]
            when = (case.when or f"{case.path or 'input'} == {dumps(case.equals)}").strip()
            when = when.removeprefix("{{").removesuffix("}}").strip() if case.when else when
        yield Route(target, when, field == "on_failure")
