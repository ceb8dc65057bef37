"""Telling a step that one of its children has ended."""

from turnout import limits, values
from turnout.definition.models import FanNode, ParallelNode, TeamNode
from turnout.definition.plan import SETTLING
from turnout.engine import budgets, offers, workspaces
from turnout.engine.cursor import Fan
from turnout.engine.state import Detail, Run
from turnout.engine.tree import Tree
from turnout.values import Json
from turnout.wire import Failure


def waits_for(parent: Run, child: Run) -> bool:
    cursor, branch = parent.cursor, child.cursor.branch
    if parent.ended_at is not None or cursor.step != child.parent_step or cursor.error is not None:
        return False
    return cursor.fan is not None and (branch is None or cursor.fan.branches[branch].run_id == child.id)


def count_in(tree: Tree, parent: Run, child: Run, asked: bool) -> None:
    """`asked` says that someone cancelled this very child."""
    fan, model = parent.cursor.fan, parent.node.model
    if fan is None or not waits_for(parent, child):
        return
    fan.running -= 1
    completed = child.output_seq is not None
    fan.failed += not completed
    fan.cancelled += child.status == "cancelled"
    if parent.node.kind == "cell":
        fan.completed += completed
        # A call that is stopped with its cell is for a retry to resume.
        if asked or child.status != "cancelled":
            _journal(tree, parent, fan, child)
        return

    tolerated = isinstance(model, FanNode) and model.join != "all"
    if name := child.cursor.branch:
        spec = model.branches[name] if isinstance(model, ParallelNode) else None
        tolerated |= spec is not None and spec.optional
        judged = isinstance(model, TeamNode) or (spec is not None and spec.sends_back is not None)
        branch = fan.branches[name]
        branch.output_seq, branch.error = child.output_seq, child.error
        branch.cancelled = child.status == "cancelled"
        branch.status = "failed" if not completed else "judging" if judged else "completed"
        fan.completed += branch.status == "completed"
    elif child.output_seq is not None:
        fan.completed += 1
        _weigh(fan, len(tree.value(child, child.output_seq).text))
    if completed:
        workspaces.count_in(parent, fan, child)
    elif child.error and child.error.code == "limit_exceeded" and budgets.overspent(tree, parent):
        fan.starved = True
    elif fan.failure is None and not tolerated:
        fan.failure = _child_failure(parent, child)
    tree.schedule(parent)


def _journal(tree: Tree, cell: Run, fan: Fan, call: Run) -> None:
    """The cell is not scheduled, as a worker may be holding its work just now."""
    fan.live.remove(call.position or 0)
    fan.journal = tree.record(cell, "call.ended", Detail(call=call.position)).seq
    if (cell.work is None or cell.work.state == "timer") and not (fan.failure or fan.returned):
        offers.offer(tree, cell, cell.node)


def summary(error: Failure | None) -> Json:
    return {"code": error.code, "message": error.message, "node": error.node} if error else None


def _weigh(fan: Fan, size: int) -> None:
    fan.output_size += size
    if fan.failure is None and fan.output_size > limits.BUILT_VALUE_BYTES:
        too_large = values.refuse_size("The children's joined output", limits.BUILT_VALUE_BYTES)
        fan.failure = Failure(too_large.code, too_large.message)


def _child_failure(parent: Run, child: Run) -> Failure:
    if (
        child.error
        and child.error.node == SETTLING
        and child.error.code == "merge_conflict"
        and child.cursor.steps == 1
    ):
        return child.error  # The forks that it was to build on are in conflict, which is not its own doing.
    which = {
        "team": f'The turn of "{child.cursor.branch}"',
        "map": f"Item {child.position}",
        "parallel": f'Branch "{child.cursor.branch}"',
        "workflow": f'Workflow "{child.graph.plan.name}"',
    }[parent.node.kind]
    what = f"failed at {child.error.node}: {child.error.message}" if child.error else "was cancelled."
    details = {"run_id": child.id, "index": child.position, "error": summary(child.error)}
    return Failure("child_failed", f"{which} {what}", None, details)
