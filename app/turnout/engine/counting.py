"""Telling a step that one of its children has ended."""

from turnout import limits, values
from turnout.definition.models import FanNode, ParallelNode
from turnout.engine.state import Fan, Run
from turnout.engine.tree import Tree
from turnout.values import Json
from turnout.wire import Failure


def waits_for(parent: Run, child: Run) -> bool:
    cursor, branch = parent.cursor, child.cursor.branch
    if parent.ended_at is not None or cursor.step != child.parent_step or cursor.error is not None:
        return False
    return cursor.fan is not None and (branch is None or cursor.fan.branches[branch].run_id == child.id)


def count_in(tree: Tree, parent: Run, child: Run) -> None:
    fan, model = parent.cursor.fan, parent.node.model
    if fan is None or not waits_for(parent, child):
        return
    fan.running -= 1
    tolerated = isinstance(model, FanNode) and model.join != "all"
    if isinstance(model, ParallelNode) and (name := child.cursor.branch):
        tolerated |= model.branches[name].optional
        branch = fan.branches[name]
        branch.output_seq, branch.error, branch.cancelled = (
            child.output_seq,
            child.error,
            child.status == "cancelled",
        )
        branch.status = (
            "failed"
            if child.output_seq is None
            else "judging"
            if model.branches[name].sends_back
            else "completed"
        )
        fan.completed += branch.status == "completed"
    elif child.output_seq is not None:
        fan.completed += 1
        _weigh(fan, len(tree.value(child, child.output_seq).text))
    if child.output_seq is None:
        fan.failed += 1
        fan.cancelled += child.status == "cancelled"
        if fan.failure is None and not tolerated:
            fan.failure = _child_failure(parent, child)
    tree.schedule(parent)


def summary(error: Failure | None) -> Json:
    return {"code": error.code, "message": error.message, "node": error.node} if error else None


def _weigh(fan: Fan, size: int) -> None:
    fan.output_size += size
    if fan.failure is None and fan.output_size > limits.BUILT_VALUE_BYTES:
        too_large = values.refuse_size("The children's joined output", limits.BUILT_VALUE_BYTES)
        fan.failure = Failure(too_large.code, too_large.message)


def _child_failure(parent: Run, child: Run) -> Failure:
    which = {
        "map": f"Item {child.position}",
        "parallel": f'Branch "{child.cursor.branch}"',
        "workflow": f'Workflow "{child.graph.plan.name}"',
    }[parent.node.kind]
    what = f"failed at {child.error.node}: {child.error.message}" if child.error else "was cancelled."
    details = {"run_id": child.id, "index": child.position, "error": summary(child.error)}
    return Failure("child_failed", f"{which} {what}", None, details)
