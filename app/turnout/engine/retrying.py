"""Reopening a failed tree at the steps where it stopped."""

from turnout.engine import offers
from turnout.engine.facts import StillStopping
from turnout.engine.state import Detail, Run
from turnout.engine.tree import Tree
from turnout.errors import Conflict


def retry(tree: Tree, run: Run, by: str, step_limit: int | None = None) -> None:
    if run.parent_id is not None:
        raise Conflict(
            "not_a_root", f"Only a root run can be retried. Retry {run.root_id}, which resumes this one."
        )
    if run.status != "failed":
        raise Conflict("not_failed", f"Only a failed run can be retried, and this one is {run.status}.")
    if tree.facts.get(StillStopping(run.id)):
        raise Conflict("still_stopping", "The run's children are still being stopped. Try again in a moment.")
    run.cursor.step_limit = max(run.cursor.step_limit, step_limit or 0)
    reopen(tree, run, by)


def reopen(tree: Tree, run: Run, by: str | None = None) -> None:
    """Work keeps its step, and so its id. A step that failed on entry is entered again, at no cost."""
    cursor = run.cursor
    run.status = "running"
    run.error = run.ended_at = None
    if cursor.phase == "enter" and cursor.step:
        cursor.step = cursor.input = 0
        cursor.steps -= 1
        if cursor.node in cursor.visits:
            cursor.visits[cursor.node] -= 1
    tree.record(run, "run.retried", Detail(by=by))
    if cursor.phase == "work":
        offers.offer(tree, run, run.node)
        return
    if fan := cursor.fan:
        fan.running = fan.failed = fan.resume_from = 0
        fan.failure = None
    tree.schedule(run)
