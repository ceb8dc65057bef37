"""The least that a completed run takes, and the most that any run can, its descendants included.

A retry by an operator, and an attempt that is given back, come on top.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from turnout.definition.forecast.costs import (
    AGENT_CALLS,
    MEASURES,
    STEPS,
    Cost,
    Costs,
    node_cost,
    owns_branch,
)
from turnout.definition.forecast.handovers import item_counts
from turnout.definition.forecast.places import written
from turnout.definition.forecast.walks import Walks, cheapest, times
from turnout.definition.model import spec
from turnout.definition.model.kinds import node_routes
from turnout.definition.plan import PlannedGraph, PlannedNode

# A step that fails with one of these has had an attempt. With any other, it may have done nothing.
_AFTER_AN_ATTEMPT = ("work_failed", "timeout", "lease_expired", "write_scope")
_TOO_MANY = 10**15


class _Visit(NamedTuple):
    """A visit that is `refused` is past the node's `max_visits`: it is a step, and does nothing."""

    node: str
    refused: bool = False


_END = _Visit("")


@dataclass
class Bounds:
    cost: Cost
    endless_loops: list[list[str]]


def graph_bounds(graph: PlannedGraph, bodies: Costs) -> Bounds:
    """`bodies` has the cost of every graph that this one starts."""
    counts, start = item_counts(graph), _Visit(graph.first)
    costs = {id: node_cost(node, bodies, counts.get(id)) for id, node in written(graph).items()}
    caps = {_Visit(id): most for id, node in written(graph).items() if (most := node.model.max_visits)}
    walks = Walks(dict(_edges(graph, caps)), start, caps)
    reached = [costs[visit.node] for visit in walks.group_of if not visit.refused]

    opens = owns_branch(graph)
    total = Cost(at_once=max(opens, *(cost.at_once for cost in reached)))
    total.commits = not opens and any(cost.commits for cost in reached)
    for measure in MEASURES:
        weights = {
            visit: int(measure == STEPS) if visit.refused else costs[visit.node].most[measure]
            for visit in walks.group_of
        }
        opening = opens and measure == STEPS
        total.most[measure] = opening + walks.dearest(weights, graph.plan.step_limit - opens)
        ways = {_Visit(id): _priced(graph.nodes[id], cost, walks, measure) for id, cost in costs.items()}
        total.least[measure] = opening + cheapest(ways, start, _END)
        if total.most[measure] > _TOO_MANY:
            total.most[measure] = math.inf
    total.unknown = {measure: why for cost in reversed(reached) for measure, why in cost.unknown.items()}
    loops = [{visit.node for visit in loop} for loop in walks.endless_loops()]
    order = {id: at for at, id in enumerate(graph.nodes)}
    return Bounds(total, [sorted(loop, key=order.__getitem__) for loop in loops])


def _edges(graph: PlannedGraph, caps: Mapping[_Visit, int]) -> Iterator[tuple[_Visit, list[_Visit]]]:
    def entering(id: str) -> list[_Visit]:
        return [_Visit(id), _Visit(id, True)] if _Visit(id) in caps else [_Visit(id)]

    for id, node in written(graph).items():
        targets = dict.fromkeys(target for _, target in _ways_on(node) if target)
        yield _Visit(id), [visit for target in targets for visit in entering(target)]
        yield _Visit(id, True), entering(handler) if (handler := _when_refused(node)) else []


def _priced(node: PlannedNode, cost: Cost, walks: Walks[_Visit], measure: str) -> list[tuple[_Visit, float]]:
    """Each way on from a node, with the least that the node has taken by then."""
    model, bare = node.model, int(measure == STEPS)
    attempted = bare + (measure == AGENT_CALLS and node.kind == "agent")
    prices: dict[str | None, float] = {
        None: cost.least[measure],
        **dict.fromkeys(_AFTER_AN_ATTEMPT, attempted),
    }
    ways = list(_ways_on(node))

    # It is refused, or seen to be stuck, only after several visits that each led back to it.
    own = walks.group_of.get(_Visit(node.id), -1)
    back = (
        prices.get(code, bare)
        for code, target in ways
        if target and own in (walks.group_of.get(_Visit(target)), walks.group_of.get(_Visit(target, True)))
    )
    one_round = min(back, default=math.inf)
    if model.progress:
        prices["no_progress"] = times(model.progress.patience, one_round) + bare
    priced = [(_Visit(target or ""), prices.get(code, bare)) for code, target in ways]
    if handler := _when_refused(node):
        priced.append((_Visit(handler), times(model.max_visits or 0, one_round) + bare))
    return priced


def _ways_on(node: PlannedNode) -> Iterator[tuple[str | None, str | None]]:
    """After a visit that is not refused: an error code or None, and a node or None for the run's end."""
    can_complete = "fail" not in node.templates
    if can_complete and node.model.next is None:
        yield None, None
    for path, target in node_routes(node.model):
        if path[0] != "on_failure":
            yield None, target
        elif path[1:] != ("max_visits",) or isinstance(node.model, spec.ParallelNode):
            yield str(path[-1]), target


def _when_refused(node: PlannedNode) -> str | None:
    routes = node.model.on_failure if node.model.max_visits else None
    return routes.get("max_visits", routes.get("default")) if isinstance(routes, dict) else routes
