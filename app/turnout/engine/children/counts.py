"""Telling a step that one of its children has ended."""

from turnout import limits, values
from turnout.definition.model.spec import Best, FanOutNode, ParallelNode, TeamNode
from turnout.definition.plan import SETTLING
from turnout.engine.core.cursor import Fan
from turnout.engine.core.state import Detail, Run
from turnout.engine.core.tree import Tree
from turnout.engine.policies import budget, workspace
from turnout.engine.work import offers
from turnout.values import Json
from turnout.wire import Failure


def waits_for(parent: Run, child: Run) -> bool:
    return parent.ended_at is None and parent.cursor.error is None and is_current(parent, child)


def is_current(parent: Run, child: Run) -> bool:
    """Whether the child belongs to the step at which its parent stands, or at which it ended."""
    cursor, branch = parent.cursor, child.cursor.branch
    if cursor.step != child.parent_step or cursor.fan is None:
        return False
    return branch is None or cursor.fan.branches[branch].run_id == child.id


def is_halted(tree: Tree, run: Run) -> bool:
    """Whether some step above wants the run to stop as soon as it has no code running."""
    while run.parent_id is not None:
        name, run = run.cursor.branch, tree.runs[run.parent_id]
        if (fan := run.cursor.fan) and (fan.closing or (name in fan.branches and fan.branches[name].halting)):
            return True
    return False


def count_in(tree: Tree, parent: Run, child: Run) -> None:
    fan, model = parent.cursor.fan, parent.node.model
    if fan is None or not waits_for(parent, child):
        return
    fan.running -= 1
    completed = child.output_seq is not None
    in_doubt = not completed and child.cursor.in_doubt
    branch = fan.branches.get(child.cursor.branch or "")
    if branch and branch.halting and child.status == "cancelled" and goes_on(child) and not in_doubt:
        branch.status, branch.halting = "resuming", False
        tree.schedule(parent)
        return
    fan.failed += not completed
    fan.cancelled += child.status == "cancelled"
    fan.doubts += in_doubt
    if parent.node.kind == "cell":
        fan.completed += completed
        _count_call(tree, parent, fan, child, in_doubt)
        return

    spec = model.branches[child.cursor.branch or ""] if isinstance(model, ParallelNode) else None
    if branch:
        judged = isinstance(model, TeamNode) or (spec is not None and spec.sends_back is not None)
        branch.output_seq, branch.error = child.output_seq, child.error
        branch.cancelled, branch.in_doubt, branch.halting = child.status == "cancelled", in_doubt, False
        branch.status = "failed" if not completed else "judging" if judged else "completed"
        fan.completed += branch.status == "completed"
    elif child.output_seq is not None:
        fan.completed += 1
        _weigh(fan, len(tree.value(child, child.output_seq).text))
    join = model.join if isinstance(model, FanOutNode) else "all"
    if completed:
        workspace.count_in(parent, fan, child)
    elif child.error and child.error.code == "limit_exceeded" and budget.overspent(tree, parent):
        fan.starved = True
    elif in_doubt or not (spec and spec.optional):
        if join == "all":
            fan.failure = fan.failure or _child_failure(parent, child)
        # The other joins give a record of each child, which tells a doubt from a failure.
        elif join == "settle" or (in_doubt and isinstance(join, Best)):
            fan.late_failure = fan.late_failure or _child_failure(parent, child)
    tree.schedule(parent)


def goes_on(run: Run) -> bool:
    """Whether this ended run may be reopened with no retry: it was only stopped, or has been resolved."""
    said = run.cursor.goes_on
    return run.status == "cancelled" and not run.cursor.doubt if said is None else said


def _count_call(tree: Tree, cell: Run, fan: Fan, call: Run, in_doubt: bool) -> None:
    """Put a call's end in the cell's journal, unless it ends with the cell and is for a retry to resume."""
    stopping = fan.closing or is_halted(tree, cell)
    if call.output_seq is not None or not stopping:
        fan.live.remove(position := call.position or 0)
        fan.journal = tree.record(cell, "call.ended", Detail(call=position)).seq
        if in_doubt:
            fan.unheeded.append(position)
    if cell.work is not None and cell.work.state != "timer":
        return  # Its next advance is on offer, or a worker holds it.
    if stopping:
        tree.schedule(cell)
    else:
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
    if child.error is None and child.cursor.in_doubt:
        what = "was cancelled in mid-step."
    details = {"run_id": child.id, "index": child.position, "error": summary(child.error)}
    return Failure("child_failed", f"{which} {what}", None, details)
