"""Bound approvals: what a node saw when it judged, and whether that still stands when it is required."""

from turnout import values
from turnout.definition.model.kinds import approving_outcome
from turnout.definition.plan import PlannedNode
from turnout.engine.core.cursor import Seen
from turnout.engine.core.scope import enclosing, evaluate, gather
from turnout.engine.core.state import Run, StepError, step_id
from turnout.engine.core.tree import Tree
from turnout.values import Value


def witness(tree: Tree, run: Run, node: PlannedNode) -> None:
    """Note what a step has before it."""
    cursor = run.cursor
    cursor.input_digest = values.digest(tree.value(run, cursor.input).data)
    if node.is_required:
        cursor.seen[node.id] = Seen(
            cursor.step,
            cursor.visits.get(node.id),
            cursor.input_digest,
            cursor.commit,
            cursor.value,
            None if cursor.source == node.id else cursor.source,
            cursor.outputs.get(node.id),
        )


def conclude(run: Run, node: PlannedNode, result: Value) -> Seen:
    seen, wanted = run.cursor.seen[node.id], approving_outcome(node.model)
    seen.approved = wanted is None or result.data["outcome"] == wanted
    if node.writes:
        seen.commit = run.cursor.commit
    return seen


def unmet(tree: Tree, run: Run, node: PlannedNode) -> StepError | None:
    """Changes nothing, so it may ask for values."""
    chain = enclosing(tree, run)
    for id, level in node.required.items():
        owner = chain[level]
        judge, seen = owner.graph.nodes[id], owner.cursor.seen.get(id)
        if seen is None:
            reason, why = "missing", "has not run"
        elif not seen.approved:
            wanted = approving_outcome(judge.model)
            reason, why = (
                "refused",
                f'did not last end with "{wanted}"' if wanted else "did not last complete",
            )
        elif seen.commit != run.cursor.commit:
            reason = "commit_changed"
            why = (
                f"approved the commit {seen.commit:.12}, and the workspace is now at {run.cursor.commit:.12}"
            )
        elif _input_now(tree, owner, judge, seen) != seen.digest:
            reason, why = "input_changed", "approved an input that has changed since"
        else:
            continue
        details = {"node": id, "reason": reason, "step_id": seen and step_id(owner.id, seen.step)}
        return StepError("not_approved", f'This step requires "{id}", which {why}.', details)
    return None


def _input_now(tree: Tree, run: Run, judge: PlannedNode, seen: Seen) -> str | None:
    """The digest of the input that the judge would get now. Its own earlier word is as it was."""
    received = seen.received
    if seen.source is not None:
        received = max(received, run.cursor.outputs.get(seen.source, 0))
    if "input" not in judge.templates:
        return values.digest(tree.value(run, received).data)
    scope = gather(tree, run, judge, received)
    if scope.get("nodes", {}).pop(judge.id, None) is not None and seen.own_output:
        scope["nodes"][judge.id] = tree.value(run, seen.own_output).data
    scope["step"] = {"id": step_id(run.id, seen.step), "visit": seen.visit}
    try:
        return values.digest(evaluate(judge, "input", scope))
    except StepError:
        return None
