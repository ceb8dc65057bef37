"""A run's place in a git repository: the commit that it stands on, and the forks of its children.

The commit here is the truth. The branch follows it, in a step at the hidden node, so no claimant moves it.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from turnout import limits, wire
from turnout.definition.model.spec import InWorkspace, WorkflowNode
from turnout.definition.plan import SETTLING, PlannedGraph, PlannedNode
from turnout.engine.core.cursor import Detour, Fan, Fork, Workspace
from turnout.engine.core.scope import Scope, build, evaluate, workspace_names
from turnout.engine.core.state import Detail, Run, StepError
from turnout.engine.core.tree import Tree
from turnout.engine.work import folders
from turnout.errors import Invalid
from turnout.values import Value, fingerprint
from turnout.wire import Changes, Failure

_PATHS_NAMED = 20


def start(run: Run) -> None:
    """A run that has yet to open its workspace, or to merge the forks that it builds on, does that first."""
    cursor = run.cursor
    if SETTLING in run.graph.nodes and (cursor.workspace is None or cursor.workspace.pending is not None):
        cursor.detour, cursor.node = Detour(None, cursor.node), SETTLING


def hand_down(run: Run, body: PlannedGraph, place: str, forks: Iterable[Fork]) -> Workspace | None:
    """A child's own line, from its parent's commit or from these forks of it."""
    own = run.cursor.workspace
    shares = body.enclosing is not None or body.plan.definition.workspace == "parent"
    if own is None or not shares or run.node.kind == "cell":
        return None
    alone = isinstance(run.node.model, WorkflowNode)
    line = own.line if alone else fingerprint(f"{own.line}/{run.cursor.node}/{place}")
    return _on_forks(replace(own, line=line, owns=False), forks)


def count_in(parent: Run, fan: Fan, child: Run) -> None:
    """Remember where a completed child has got to."""
    own, theirs = parent.cursor.workspace, child.cursor.workspace
    if own and theirs and not theirs.owns and theirs.commit != own.commit:
        assert theirs.commit is not None and theirs.changes is not None
        if too_many_forks(fan) is None:
            fan.forks[child.cursor.branch or str(child.position)] = Fork(theirs.commit, theirs.changes)


def too_many_forks(fan: Fan) -> Failure | None:
    """The first one past the limit is kept, so that a retry fails again rather than join without it."""
    if len(fan.forks) <= limits.WORKSPACE_TIPS:
        return None
    message = f"More children changed the workspace than the limit of {limits.WORKSPACE_TIPS}."
    return Failure("limit_exceeded", message)


def after_join(run: Run, fan: Fan) -> Workspace | None:
    own = run.cursor.workspace
    return own and _on_forks(own, (fan.forks[key] for key in sorted(fan.forks, key=_in_order)))


def checkout(run: Run, node: PlannedNode) -> wire.Checkout | None:
    own, model = run.cursor.workspace, node.model
    if own is None or own.commit is None:
        return None
    mode, scope = (model.workspace, model.write_scope) if isinstance(model, InWorkspace) else (None, None)
    return wire.Checkout(own.repo, own.base, own.branch, own.commit, own.line, mode, scope, own.unmerged)


def settlement(tree: Tree, run: Run, node: PlannedNode, scope: Scope) -> wire.Settlement:
    own = run.cursor.workspace
    if own is None or own.commit is None:
        scope = {**scope, "input": scope["run"]["input"]}
        if own is None and "repo" not in node.templates:
            raise StepError("workspace", "This workflow works in its caller's workspace, and there is none.")
        repo, base = (own.repo, own.base) if own else (_text(node, name, scope) for name in ("repo", "base"))
        repo = repo if own else folders.repository(tree, run, node, scope, repo)
        pending = own.pending if own else []
        own = run.cursor.workspace = Workspace(
            repo, base, _text(node, "branch", scope), run.id, True, pending
        )
    opens = own.commit is None
    return wire.Settlement(own.repo, own.base, own.branch, run.id, own.pending or [], opens, own.owns)


def check_report(run: Run, node: PlannedNode, changes: Changes | None) -> Failure | None:
    """Refuses a report that cannot be right, and gives the failure of one that went outside its scope."""
    own = run.cursor.workspace
    if own is None or not node.writes:
        if changes is not None:
            raise Invalid("invalid_request", "This step does not write to a workspace, so it has no changes.")
        return None
    if changes is None:
        raise Invalid("changes_missing", "This step writes to a workspace, so its result needs `changes`.")
    if own.commit is not None and changes.base != own.base:
        raise Invalid("invalid_request", f"changes.base must be the workspace's base, {own.base}.")
    outside: list[str] = (
        [path for path in changes.touched if not node.in_scope(path)] if node.in_scope else []
    )
    if not outside:
        return None
    more = f" and {len(outside) - _PATHS_NAMED:,} more" if len(outside) > _PATHS_NAMED else ""
    message = (
        f"The step changed {', '.join(outside[:_PATHS_NAMED])}{more}, outside its write_scope. "
        f"Its work is kept as the commit {changes.commit}, which is not on the branch."
    )
    return Failure("write_scope", message, None, {"paths": outside[:1000], "commit": changes.commit})


def after_step(tree: Tree, run: Run, node: PlannedNode, changes: Changes, scope: Scope) -> Workspace:
    """The workspace at a step's commit, which is recorded. The step's `output` expression sees it."""
    assert run.cursor.workspace is not None
    own = replace(run.cursor.workspace)
    moved = changes.commit != own.commit
    own.pending = [changes.commit] if moved and own.owns and node.id != SETTLING else None
    if own.commit is None:
        own.repo, own.base = changes.repo or own.repo, changes.base
    if moved:
        summary = _summary(changes)
        entry = tree.record(run, "workspace.changed", Detail(commit=changes.commit))
        own.commit, own.changes = changes.commit, (run.id, tree.keep(entry, summary))
        scope["workspace"] = workspace_names(own, summary)
    return own


def _summary(changes: Changes) -> Value:
    added, deleted = sum(one.added for one in changes.files), sum(one.deleted for one in changes.files)
    paths = [one.path for one in changes.files]
    figures = {"added": added, "deleted": deleted, "lines": added + deleted}
    return build({"tree": changes.tree, "files": paths, **figures}, "The list of changed files")


def _on_forks(own: Workspace, forks: Iterable[Fork]) -> Workspace:
    """Every fork descends from the commit, so only several of them need a merge."""
    distinct = {fork.commit: fork for fork in forks}
    if len(distinct) == 1:
        [only] = distinct.values()
        own = replace(own, commit=only.commit, changes=only.changes)
    if len(distinct) > 1 or (distinct and own.owns):
        own = replace(own, pending=list(distinct))
    return own


def _in_order(key: str) -> tuple[int, str]:
    return len(key) if key.isdecimal() else 0, key


def _text(node: PlannedNode, field: str, scope: Scope) -> str:
    text = evaluate(node, field, scope)
    if not isinstance(text, str) or not text.strip() or len(text) > 2000 or not text.isprintable():
        raise StepError("workspace", f"workspace.{field} must be one line of text, but is {text!r:.80}.")
    return text
