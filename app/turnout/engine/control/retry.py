"""Reopening a failed tree at the steps where it stopped: on a retry, or when a step in doubt is resolved."""

from turnout.definition.model.spec import ParallelNode, TeamNode
from turnout.engine.children import counts
from turnout.engine.control import doubts
from turnout.engine.core import timers
from turnout.engine.core.cursor import Fan
from turnout.engine.core.state import Detail, Run
from turnout.engine.core.tree import Tree
from turnout.errors import Conflict
from turnout.values import Value
from turnout.wire import Resolved


def retry(
    tree: Tree,
    run: Run,
    by: str,
    step_limit: int | None = None,
    deadline: float | None = None,
    tokens: int | None = None,
    cost_usd: float | None = None,
    repeat_in_doubt: bool = False,
) -> None:
    """`deadline` counts from the run's start, as the workflow's own does."""
    cursor = run.cursor
    if run.parent_id is not None:
        raise Conflict(
            "not_a_root", f"Only a root run can be retried. Retry {run.root_id}, which resumes this one."
        )
    if run.status != "failed":
        raise Conflict("not_failed", f"Only a failed run can be retried, and this one is {run.status}.")
    doubts.clear_for_retry(tree, by, repeat_in_doubt)
    cursor.step_limit = max(cursor.step_limit, step_limit or 0)
    cursor.token_limit = max(cursor.token_limit, tokens or 0)
    cursor.cost_limit = max(cursor.cost_limit, cost_usd or 0)
    if deadline is not None and cursor.run_deadline is not None:
        cursor.run_deadline = max(
            cursor.run_deadline, max(run.created_at, cursor.began_at or cursor.scheduled_for or 0) + deadline
        )
    reopen(tree, run, by)


def resolve(tree: Tree, run: Run, step: int, how: Resolved, output: Value, by: str) -> None:
    """Settle a step in doubt, and let its tree go on from there. No other step that failed is done again."""
    doubts.check(tree, run, step, how, output)
    ended, waiting = doubts.path_above(tree, run)
    reaches_root = ended[-1] is tree.root and tree.root.status == "failed"
    if how == "repeat" and waiting is None and not reaches_root:
        message = (
            "The run has been cancelled, or has gone on without this step, so it cannot repeat it. "
            "Resolve it as done or dismissed, and fork the run to do it again."
        )
        raise Conflict("cannot_repeat", message)
    doubts.settle(tree, run, how, by, output)
    for one in ended if how != "dismissed" else ():
        one.cursor.goes_on = True
    if waiting is not None and (fan := waiting.cursor.fan):
        fan.resolved = True
    elif reaches_root and how != "dismissed":
        reopen(tree, tree.root, by, keep_failures=True)


def take_back(tree: Tree, run: Run, fan: Fan, child: Run) -> None:
    """Reopen an ended child of a reopened step, or count it in again if it is to stay as it is."""
    fan.running += 1
    fan.doubts = max(fan.doubts - child.cursor.in_doubt, 0)
    if child.cursor.doubt or (fan.keeps_failures and not counts.goes_on(child)):
        counts.count_in(tree, run, child)
    else:
        reopen(tree, child, keep_failures=fan.keeps_failures)


def reopen(tree: Tree, run: Run, by: str | None = None, *, keep_failures: bool = False) -> None:
    """Work keeps its step, and so its id. A step that failed on entry is entered again, at no cost."""
    cursor, node, now = run.cursor, run.node, tree.facts.now
    run.status, error = "running", run.error
    run.error = run.ended_at = cursor.goes_on = None
    if cursor.phase == "enter" and cursor.step:
        cursor.step = cursor.input = 0
        cursor.steps -= 1
        if cursor.node in cursor.visits:
            cursor.visits[cursor.node] -= 1
    if error is not None and error.code == "max_visits":
        cursor.forgiven = dict(cursor.visits)
    cursor.step_deadline = now + node.model.deadline if cursor.step and node.model.deadline else None
    cursor.answers, cursor.unpriced = [], None
    if run.parent_id is not None:
        timers.start_run_clock(run, now)
    tree.record(run, "run.retried", Detail(by=by))
    if fan := cursor.fan:
        reopen_children(tree, run, fan, keep_failures)
    tree.schedule(run)


def reopen_children(tree: Tree, run: Run, fan: Fan, keep_failures: bool) -> None:
    """Forget the children that did not complete. The step then takes each of them back, as it has room."""
    if run.node.kind == "cell":
        _reopen_calls(tree, run, fan)
    elif isinstance(run.node.model, ParallelNode | TeamNode):
        _reopen_branches(run.node.model, fan, keep_failures)
    else:
        fan.running = fan.failed = fan.cancelled = fan.resume_from = 0
    fan.failure = fan.late_failure = None
    fan.dismissed &= keep_failures
    fan.starved = fan.halted = fan.resolved = False
    fan.keeps_failures, fan.doubts = keep_failures, fan.doubts if keep_failures else 0


def _reopen_calls(tree: Tree, run: Run, fan: Fan) -> None:
    fan.cancelled = max(fan.cancelled - len(fan.live), 0)
    for call in fan.open_calls()[len(fan.live) :]:
        fan.journal = tree.record(run, "call.reopened", Detail(call=call)).seq
        fan.live.append(call)
    fan.unheeded = []
    fan.failed = fan.started - fan.completed - len(fan.live)
    fan.running = fan.resume_from = 0


def _reopen_branches(model: ParallelNode | TeamNode, fan: Fan, keep_failures: bool) -> None:
    """An optional branch stays failed once another has gone on without it."""
    begun = (name for name, branch in fan.branches.items() if branch.run_id or branch.status == "skipped")
    parallel = model.branches if isinstance(model, ParallelNode) else {}
    relied_on = {needed for name in begun if name in parallel for needed in parallel[name].needs}
    fan.running = fan.failed = fan.cancelled = 0
    for name, branch in fan.branches.items():
        if branch.status == "failed" and name in relied_on:
            fan.failed += 1
            fan.cancelled += branch.cancelled
        elif branch.status in ("failed", "running"):
            branch.status, branch.error = "resuming" if branch.run_id else "pending", None
            branch.cancelled = branch.in_doubt = branch.halting = False
        elif branch.status == "judging" and not keep_failures:
            branch.sent_back = 0
