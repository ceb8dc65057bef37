"""Opening a new root in the middle of its graph, with what an earlier run had by then."""

from msgspec import Struct
from msgspec.structs import replace

from turnout.definition.model.spec import WaitNode
from turnout.definition.plan import PlannedGraph, PlannedNode
from turnout.engine.core.cursor import Seen, Workspace
from turnout.engine.core.state import Detail
from turnout.engine.core.tree import Tree
from turnout.engine.policies import workspace as workspaces
from turnout.values import Value


class Visited(Struct):
    """A node that the old run had been through. Its output comes along only if an expression names it."""

    node: str
    visits: int
    had_output: bool
    output: Value | None = None


class Verdict(Struct):
    """What a required node last judged, with what it would receive now, and its own output before that."""

    node: str
    seen: Seen
    received: Value
    own_output: Value | None


class Fork(Struct):
    source: str  # the old run's step, or the run itself if it never entered the node
    node: str
    received: Value
    visited: list[Visited]  # the latest last
    scheduled_for: float | None
    by: str
    workspace: Workspace | None = None  # not yet open, with the commit that the step saw as pending
    verdicts: list[Verdict] = []


def resume_at(tree: Tree, fork: Fork) -> None:
    """Move a root that has just opened. All goes into its own history, so that it outlives the old run."""
    run = tree.root
    cursor, nodes = run.cursor, run.graph.nodes
    for earlier in fork.visited:
        entry = tree.record(run, "node.carried", Detail(visits=earlier.visits, had_output=earlier.had_output))
        entry.node = earlier.node
        if earlier.output is not None:
            cursor.outputs[earlier.node] = tree.keep(entry, earlier.output)
        if earlier.node in nodes and nodes[earlier.node].counts_visits:
            cursor.visits[earlier.node] = cursor.forgiven[earlier.node] = earlier.visits
    for verdict in fork.verdicts:
        _carry(tree, verdict)
    entry = tree.record(run, "run.forked", Detail(by=fork.by, forked_from=fork.source))
    entry.node = cursor.node = fork.node
    cursor.value = tree.keep(entry, fork.received)
    cursor.forked_from, cursor.scheduled_for = fork.source, fork.scheduled_for
    cursor.workspace = fork.workspace
    if run.graph.tracks_sources:
        cursor.source = _source(run.graph, fork.visited)
    workspaces.start(run)


def _carry(tree: Tree, verdict: Verdict) -> None:
    def kept(value: Value) -> int:
        return tree.keep(tree.record(tree.root, "value.carried"), value)

    own_output = verdict.own_output and kept(verdict.own_output)
    seen = replace(verdict.seen, received=kept(verdict.received), own_output=own_output)
    entry = tree.record(tree.root, "approval.carried", Detail(seen=seen))
    entry.node, seen.step = verdict.node, entry.seq
    tree.root.cursor.seen[verdict.node] = seen


def _source(graph: PlannedGraph, visited: list[Visited]) -> str | None:
    """The node that made what the fork receives. An approval of that lapses if the node makes another."""
    done = (graph.nodes[one.node] for one in reversed(visited) if one.had_output and one.node in graph.nodes)
    return next((node.id for node in done if not _passes_on(node)), None)


def _passes_on(node: PlannedNode) -> bool:
    model = node.model
    has_result = model.signal is not None if isinstance(model, WaitNode) else bool(node.work or node.bodies)
    return not has_result and not node.templates.keys() & {"input", "output"}


def needs_output(graph: PlannedGraph, node: str) -> bool:
    return node in graph.nodes and graph.nodes[node].keeps_output


def uses_what_it_receives(node: PlannedNode) -> bool:
    return "input" not in node.templates or "input" in node.templates["input"].names
