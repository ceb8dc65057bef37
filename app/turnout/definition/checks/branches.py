"""The dependencies among a parallel node's branches, and their checks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from turnout.definition.model.spec import Branching, ParallelNode
from turnout.definition.reading.documents import Fault
from turnout.definition.wording import show, suggest


def downstream(branches: Mapping[str, Branching], name: str) -> set[str]:
    """Return the branch and every branch that needs it, however indirectly."""
    return reachable(((needed, other) for other, branch in branches.items() for needed in branch.needs), name)


def reachable(edges: Iterable[tuple[str, str]], start: str) -> set[str]:
    """Return `start` and every vertex that these (source, target) edges lead to from it."""
    targets = defaultdict(list)
    for source, target in edges:
        targets[source].append(target)
    reached = [start]
    for vertex in reached:
        reached += targets.pop(vertex, ())
    return set(reached)


def branch_faults(node: ParallelNode) -> Iterator[Fault]:
    branches = node.branches
    for name, branch in branches.items():
        for at, needed in enumerate(branch.needs):
            if needed not in branches:
                problem = f"has no branch {show(needed)} for {show(name)} to need."
                yield Fault(("branches", name, "needs", at), problem + suggest(needed, branches))
        back = branch.sends_back
        if back and (back.to == name or back.to not in branches or name not in downstream(branches, back.to)):
            yield Fault(
                ("branches", name, "sends_back", "to"),
                f"has {show(name)} send back to {show(back.to)}, which is not a branch that it needs, "
                f"directly or through others.{'' if back.to in branches else suggest(back.to, branches)}",
            )
    try:
        TopologicalSorter({name: branch.needs for name, branch in branches.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield Fault(
            ("branches", cycle[0], "needs"),
            f'has a cycle in "needs": {" needs ".join(cycle)}. To repeat a branch, use "sends_back".',
        )
