"""Reopening a failed tree at the steps where it stopped."""

from turnout.definition.models import ParallelNode, TeamNode
from turnout.engine import timers
from turnout.engine.cursor import Fan
from turnout.engine.facts import StillStopping
from turnout.engine.state import Detail, Run
from turnout.engine.tree import Tree
from turnout.errors import Conflict
from turnout.wire import Failure


def retry(
    tree: Tree,
    run: Run,
    by: str,
    step_limit: int | None = None,
    deadline: float | None = None,
    tokens: int | None = None,
    cost_usd: float | None = None,
) -> None:
    """`deadline` counts from the run's start, as the workflow's own does."""
    cursor = run.cursor
    if run.parent_id is not None:
        raise Conflict(
            "not_a_root", f"Only a root run can be retried. Retry {run.root_id}, which resumes this one."
        )
    if run.status != "failed":
        raise Conflict("not_failed", f"Only a failed run can be retried, and this one is {run.status}.")
    if tree.facts.get(StillStopping(run.id)):
        raise Conflict("still_stopping", "The run's children are still being stopped. Try again in a moment.")
    cursor.step_limit = max(cursor.step_limit, step_limit or 0)
    cursor.token_limit = max(cursor.token_limit, tokens or 0)
    cursor.cost_limit = max(cursor.cost_limit, cost_usd or 0)
    if deadline is not None and cursor.run_deadline is not None:
        cursor.run_deadline = max(
            cursor.run_deadline, max(run.created_at, cursor.began_at or cursor.scheduled_for or 0) + deadline
        )
    reopen(tree, run, by)


def reopen(tree: Tree, run: Run, by: str | None = None) -> None:
    """Work keeps its step, and so its id. A step that failed on entry is entered again, at no cost."""
    cursor, node, now = run.cursor, run.node, tree.facts.now
    run.status, error = "running", run.error
    run.error = run.ended_at = None
    if cursor.phase == "enter" and cursor.step:
        cursor.step = cursor.input = 0
        cursor.steps -= 1
        if cursor.node in cursor.visits:
            cursor.visits[cursor.node] -= 1
    cursor.step_deadline = now + node.model.deadline if cursor.step and node.model.deadline else None
    cursor.answers = []
    if run.parent_id is not None:
        timers.start_run_clock(run, now)
    tree.record(run, "run.retried", Detail(by=by))
    if fan := cursor.fan:
        fan.failure, fan.starved = None, False
        if node.kind == "cell":
            _reopen_calls(tree, run, fan, error)
        elif isinstance(node.model, ParallelNode | TeamNode):
            _reopen_branches(node.model, fan)
        else:
            fan.running = fan.failed = fan.cancelled = fan.resume_from = 0
    tree.schedule(run)


def _reopen_calls(tree: Tree, run: Run, fan: Fan, error: Failure | None) -> None:
    """The calls that were stopped with the cell, and the one whose failure ended it."""
    fatal = error.details.get("call") if error and isinstance(error.details, dict) else None
    fan.cancelled = max(fan.cancelled - len(fan.live), 0)
    if isinstance(fatal, int) and fatal not in fan.live:
        fan.journal = tree.record(run, "call.reopened", Detail(call=fatal)).seq
        fan.live.append(fatal)
    fan.failed = fan.started - fan.completed - len(fan.live)
    fan.running = fan.resume_from = 0


def _reopen_branches(model: ParallelNode | TeamNode, fan: Fan) -> None:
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
            branch.cancelled = False
        elif branch.status == "judging":
            branch.sent_back = 0
