"""The forecast of a workflow and of all the workflows that it starts."""

import math
from graphlib import TopologicalSorter

from msgspec import Struct

from turnout.definition.forecast.costs import AGENT_CALLS, CHILD_RUNS, STEPS, Cost, Costs, graph_bounds
from turnout.definition.forecast.graphs import Graph, node_name, outline_of
from turnout.definition.forecast.handovers import clashes
from turnout.definition.forecast.needs import Needs, needs_of
from turnout.definition.plan import Plan, PlannedGraph
from turnout.definition.wording import listing


class Range(Struct):
    """Bounds on a count. With no `least`, no run can complete. With no `most`, `why` says why not."""

    least: int | None
    most: int | None
    why: str | None = None


class Caution(Struct):
    node: str
    message: str


class Forecast(Struct):
    """The report on a run and its descendants. `at_once` is the most steps that can be on offer together."""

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
        [outline_of(graph) for graph in graphs],
    )


def _reached(top: PlannedGraph) -> dict[PlannedGraph, list[PlannedGraph]]:
    """Map each reachable graph to those that it starts, in the order of the file."""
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
