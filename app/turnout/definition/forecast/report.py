"""The forecast of a workflow and of all the workflows that it starts."""

import math
import shlex
from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter

from msgspec import Struct

from turnout.definition.forecast.costs import AGENT_CALLS, CHILD_RUNS, STEPS, Cost, Costs, graph_cost
from turnout.definition.forecast.graphs import Graph, node_name, outline_of, own_nodes
from turnout.definition.forecast.handovers import clashes
from turnout.definition.model import spec
from turnout.definition.model.kinds import names_in
from turnout.definition.plan import Plan, PlannedGraph, PlannedNode
from turnout.definition.wording import listing


class Range(Struct):
    """Bounds on a count. With no `least`, no run can complete. With no `most`, `why` says why not."""

    least: int | None
    most: int | None
    why: str | None = None


class Caution(Struct):
    node: str
    message: str


class Need(Struct):
    name: str
    nodes: list[str]


class Needs(Struct):
    """The needs by sort. `tools` are of agents, `cell_tools` of the catalog. A profile may be "a or b"."""

    queues: list[Need]
    tasks: list[Need]
    tools: list[Need]
    skills: list[Need]
    profiles: list[Need]
    secrets: list[Need]
    commands: list[Need]
    cell_tools: list[Need]
    signals: list[Need]
    repositories: list[Need]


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
        costs[graph], loops = graph_cost(graph, costs)
        warnings[graph] = [Caution(node_name(node), why) for node, why in dict.fromkeys(clashes(graph))]
        warnings[graph] += (_endless(graph, loop) for loop in loops)
    total = costs[plan.top]
    return Forecast(
        plan.name,
        _range(total, STEPS),
        _range(total, AGENT_CALLS),
        _range(total, CHILD_RUNS),
        _finite(total.at_once),
        _needs_of(graphs),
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


def _needs_of(graphs: Iterable[PlannedGraph]) -> Needs:
    found: dict[str, dict[str, list[str]]] = {sort: {} for sort in Needs.__struct_fields__}
    # Each body has the hidden node too, and it needs the same there.
    for graph in graphs:
        for node in (own_nodes(graph) if graph.enclosing else graph.nodes).values():
            for sort, needed in dict.fromkeys(_needed(node)):
                found[sort].setdefault(needed, []).append(node_name(node))
    return Needs(**{sort: [Need(*each) for each in sorted(by.items())] for sort, by in found.items()})


def _needed(node: PlannedNode) -> Iterator[tuple[str, str]]:
    yield from (("secrets", name) for name in node.secrets)
    if node.work is not None:
        yield "queues", node.work.lane.queue
    workspace = node.graph.plan.definition.workspace
    match model := node.model:
        case spec.AgentNode():
            yield from (("tools", name) for name in model.context.tools)
            yield from (("skills", name) for name in model.context.skills)
            if model.profile:
                yield "profiles", " or ".join(names_in(model.profile))
        case spec.TaskNode():
            yield "tasks", model.name
        case spec.ScriptNode():
            command = model.command
            yield "commands", command.strip() if isinstance(command, str) else shlex.join(command)
        case spec.CellNode():
            yield from (("cell_tools", name) for name in model.tools or ())
        case spec.WaitNode(signal=str(name)):
            yield "signals", name
        case spec.WorkspaceNode() if isinstance(workspace, spec.Workspace):
            yield "repositories", workspace.repo
