"""What one visit to a node takes, at the least if it completes and at the most."""

import math
from collections import Counter
from dataclasses import dataclass, field
from heapq import nlargest, nsmallest

from turnout.definition.checks.branches import downstream
from turnout.definition.forecast.places import node_name
from turnout.definition.forecast.walks import times
from turnout.definition.model import spec
from turnout.definition.model.teams import starters
from turnout.definition.plan import PlannedGraph, PlannedNode

STEPS, AGENT_CALLS, CHILD_RUNS = MEASURES = ("steps", "agent_calls", "child_runs")


def _nothing() -> dict[str, float]:
    return dict.fromkeys(MEASURES, 0)


@dataclass
class Cost:
    """By measure. `unknown` says why a most is infinite; an infinite least means that it cannot complete."""

    least: dict[str, float] = field(default_factory=_nothing)
    most: dict[str, float] = field(default_factory=_nothing)
    unknown: dict[str, str] = field(default_factory=dict)
    at_once: float = 0
    commits: bool = False  # whether it may leave a new commit for its caller's workspace


Costs = dict[PlannedGraph, Cost]


@dataclass
class _Children:
    """The children that a step starts from one body."""

    cost: Cost
    least_started: float = 1
    least_completed: float = 1
    most: float = 1


def node_cost(node: PlannedNode, bodies: Costs, items: tuple[float, float] | None) -> Cost:
    """`items` is the least and the most that a map has."""
    model, costs = node.model, {name: bodies[body] for name, body in node.bodies.items()}
    if isinstance(model, spec.MapNode) and items:
        cost = _of_map(node, model, costs["each"], *items)
    elif isinstance(model, spec.ParallelNode):
        cost = _of_parallel(model, costs)
    elif isinstance(model, spec.TeamNode):
        cost = _of_team(model, costs)
    elif isinstance(model, spec.CellNode) and model.max_calls and model.tools != []:
        cost = _of_cell(node, model)
    else:
        cost = _together([_Children(each) for each in costs.values()])
        cost.at_once = max((each.at_once for each in costs.values()), default=int(node.work is not None))
    if isinstance(model, spec.AgentNode) and node.work:
        cost.least[AGENT_CALLS], cost.most[AGENT_CALLS] = int(not model.cache), node.work.attempts
    cost.commits = node.writes or any(each.commits for each in costs.values())
    # A hidden step may follow, to move the branch or to merge forks.
    forks = isinstance(model, spec.FanOutNode | spec.TeamNode)
    settles = cost.commits and (forks or owns_branch(node.graph))
    cost.least[STEPS] += 1
    cost.most[STEPS] += 1 + settles
    return cost


def owns_branch(graph: PlannedGraph) -> bool:
    return graph.enclosing is None and isinstance(graph.plan.definition.workspace, spec.Workspace)


def _together(groups: list[_Children]) -> Cost:
    total = Cost()
    for group in groups:
        total.least[CHILD_RUNS] += group.least_started
        total.most[CHILD_RUNS] += group.most
        for measure in MEASURES:
            total.least[measure] += times(group.least_completed, group.cost.least[measure])
            total.most[measure] += times(group.most, group.cost.most[measure])
        total.unknown = group.cost.unknown | total.unknown
    return total


def _must_complete(join: spec.Join, count: float) -> float:
    """How many of its children a step must hear from. It takes answers to miss a quorum, as to meet it."""
    if isinstance(join, spec.Quorum):
        return max(min(join.quorum, count - join.quorum + 1), 0)
    return 1 if isinstance(join, spec.Best) else 0 if join == "collect" else count


def _of_map(node: PlannedNode, model: spec.MapNode, each: Cost, least: float, most: float) -> Cost:
    completed = _must_complete(model.join, least)
    cost = _together([_Children(each, max(least, completed), completed, most)])
    cost.at_once = times(min(model.concurrency, most), each.at_once)
    if most == math.inf:
        why = f'Nothing limits the items of {node_name(node)}. Give their list "maxItems" in a contract.'
        cost.unknown = dict.fromkeys(MEASURES, why) | cost.unknown
    return cost


def _of_parallel(model: spec.ParallelNode, costs: dict[str, Cost]) -> Cost:
    sent_back = Counter[str]()
    for branch in model.branches.values():
        if branch.sends_back:
            sent_back[branch.sends_back.to] += branch.sends_back.max
    redone = Counter[str]()
    for to, count in sent_back.items():
        redone.update(dict.fromkeys(downstream(model.branches, to), count))

    strict = model.join in ("all", "settle")
    cost = _together(
        [
            _Children(
                costs[name],
                least_started=branch.when is None and (strict or not branch.needs),
                least_completed=branch.when is None and strict and not branch.optional,
                most=1 + redone[name],
            )
            for name, branch in model.branches.items()
        ]
    )
    for measure in () if strict else MEASURES:
        # A skipped branch has not failed, so it can stand in for one that must be heard from.
        prices = (0 if each.when else costs[name].least[measure] for name, each in model.branches.items())
        cost.least[measure] += sum(nsmallest(int(_must_complete(model.join, len(costs))), prices))
    if sum(each.commits for each in costs.values()) > 1:
        # A branch may begin with a hidden step, which merges the forks that it needs.
        merging = [name for name, branch in model.branches.items() if branch.needs]
        cost.most[STEPS] += sum(1 + redone[name] for name in merging)
        costs = costs | {name: Cost(at_once=max(costs[name].at_once, 1)) for name in merging}
    cost.at_once = _widest(costs, model.concurrency)
    return cost


def _of_team(model: spec.TeamNode, turns: dict[str, Cost]) -> Cost:
    first = starters(model)
    first_turns = min(len(first), model.max_turns)
    cost = Cost(at_once=_widest(turns, min(model.concurrency or model.max_turns, model.max_turns)))
    for measure in MEASURES:
        own = measure == CHILD_RUNS
        cost.least[measure] = sum(
            nsmallest(first_turns, (own + turns[name].least[measure] for name in first))
        )
        cost.most[measure] = model.max_turns * max(own + turn.most[measure] for turn in turns.values())
    return cost


def _of_cell(node: PlannedNode, model: spec.CellNode) -> Cost:
    why = f"The code of {node_name(node)} chooses what it calls, up to {model.max_calls:,} times."
    return Cost(_nothing(), dict.fromkeys(MEASURES, math.inf), dict.fromkeys(MEASURES, why), math.inf)


def _widest(costs: dict[str, Cost], concurrency: int | None) -> float:
    return sum(nlargest(concurrency or len(costs), (each.at_once for each in costs.values())))
