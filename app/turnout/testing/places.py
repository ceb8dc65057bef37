"""How a case names a node: write, memo/write, prepare/text, or grade.2/check within a map's third item."""

import re
from collections.abc import Mapping

from turnout.definition.plan import SETTLING, PlannedGraph, PlannedNode
from turnout.definition.wording import show, suggest

_INDEX = re.compile(r"\.[0-9]+(?=[./]|$)")


def child_place(parent: str, kind: str, position: int | None, branch: str | None) -> str:
    """Return the place of a child run of the step at `parent`."""
    return f"{parent}.{position}" if kind == "map" else f"{parent}/{branch}" if branch else parent


def node_place(run: str, graph: PlannedGraph, node: str) -> str:
    """Return the place of a node in the run whose place is `run`, which is empty for the root."""
    return run if graph.lone else f"{run}/{node}".removeprefix("/")


def in_any_item(place: str) -> str:
    return _INDEX.sub("", place)


def nodes_at(top: PlannedGraph, place: str) -> tuple[list[PlannedNode], list[str]]:
    """Return the nodes at a place (a map shares one with a body of one node), and the names within it.

    Raises ValueError, with a suggestion, if nothing is there.
    """
    choices: Mapping[str, PlannedNode | PlannedGraph] = top.nodes
    found, passed = list[PlannedNode](), list[str]()
    for name in in_any_item(place).split("/"):
        if name not in choices:
            owner = show("/".join(passed)) if passed else "the workflow"
            holders = (each for each, part in choices.items() if name in _opened(part)[1])
            if holder := next(holders, None):
                hint = f" Did you mean {show('/'.join([*passed, holder, name]))}?"
            else:
                hint = suggest(name, choices, "Its nodes are")
            raise ValueError(f"{owner} has no node {show(name)}.{hint}")
        passed.append(name)
        found, choices = _opened(choices[name])
    return found, [name for name in choices if name != SETTLING]


def _opened(
    part: PlannedNode | PlannedGraph,
) -> tuple[list[PlannedNode], Mapping[str, PlannedNode | PlannedGraph]]:
    """Return the nodes at the part's own place, and the parts that the next name in a place can choose."""
    if isinstance(part, PlannedGraph):
        return _opened(part.nodes[part.first]) if part.lone else ([], part.nodes)
    if part.kind not in ("map", "workflow"):
        return [part], part.bodies
    inner, choices = _opened(part.bodies["each"])
    return [part, *inner], choices
