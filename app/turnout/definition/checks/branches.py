"""The dependencies among a parallel node's branches, and their checks."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from turnout.definition.model.spec import Branching, ParallelNode
from turnout.definition.reading.documents import Fault
from turnout.definition.wording import show, suggest


def downstream(branches: Mapping[str, Branching], name: str) -> set[str]:
    """Return the branch and every branch that needs it, however indirectly."""
    dependents: dict[str, list[str]] = {}
    for other, branch in branches.items():
        for needed in branch.needs:
            dependents.setdefault(needed, []).append(other)
    found, pending = {name}, [name]
    while pending:
        new = set(dependents.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def branch_faults(node: ParallelNode) -> Iterator[Fault]:
    branches = node.branches
    for name, branch in branches.items():
        for at, needed in enumerate(branch.needs):
            if needed not in branches:
                yield Fault(
                    ("branches", name, "needs", at),
                    f"has no branch {show(needed)} for {show(name)} to need.{suggest(needed, branches)}",
                )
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
