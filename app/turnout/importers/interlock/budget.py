"""The step limit that stops a converted run where Interlock's `maxSteps` would."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from turnout.values import Json


class Budget(NamedTuple):
    steps: int
    exact: bool


def budget(nodes: Mapping[str, Json], starts: Collection[str], visits: Collection[str], most: int) -> Budget:
    """`visits` are the nodes at which a step of Interlock's begins. The others were added, and cost extra.

    The limit is the least that lets every walk of `most` visits through. It is exact if it also stops
    every longer one.
    """
    if len(visits) == len(nodes):
        return Budget(most, exact=True)
    onward = {id: set(_onward(nodes, visits, id)) for id in visits}
    # The earliest and the latest step at which each node can begin the present visit.
    reached = dict.fromkeys(starts, (1, 1))
    steps = most
    for _ in range(most):
        following: dict[str, tuple[int, int]] = {}
        for id, (earliest, latest) in reached.items():
            steps = max(steps, latest)
            for target, cost in onward[id]:
                if target is None:
                    steps = max(steps, latest + cost - 1)
                else:
                    low, high = following.get(target, (earliest + cost, 0))
                    following[target] = (min(low, earliest + cost), max(high, latest + cost))
        reached = following
    return Budget(steps, exact=all(earliest > steps for earliest, _ in reached.values()))


def _onward(nodes: Mapping[str, Json], visits: Collection[str], id: str) -> Iterator[tuple[str | None, int]]:
    """Where the next visit can begin (None for the end of the run), and how many steps away that is."""
    node = nodes[id]
    cases = [case["next"] for case in node.get("cases", ())]
    for target in {node.get("next"), *cases, *node.get("on_failure", {}).values()}:
        if target is None or target in visits:
            yield target, 1
        else:
            yield from ((end, cost + 1) for end, cost in _onward(nodes, visits, target))
