"""Retrying a failed root, with any limits raised."""

from turnout.engine.children.reopen import reopen
from turnout.engine.control import doubts
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree
from turnout.engine.policies import budget
from turnout.errors import Conflict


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
    """Reopen a failed root. `deadline` counts from the run's start, as the workflow's own does."""
    cursor = run.cursor
    if run.parent_id is not None:
        raise Conflict(
            "not_a_root", f"Only a root run can be retried. Retry {run.root_id}, which resumes this one."
        )
    if run.status != "failed":
        raise Conflict("not_failed", f"Only a failed run can be retried, and this one is {run.status}.")
    doubts.clear_for_retry(tree, by, repeat_in_doubt)
    cursor.step_limit = max(cursor.step_limit, step_limit or 0)
    budget.raise_limits(run, tokens, cost_usd)
    if deadline is not None and cursor.run_deadline is not None:
        began_at = max(run.created_at, cursor.began_at or cursor.scheduled_for or 0)
        cursor.run_deadline = max(cursor.run_deadline, began_at + deadline)
    reopen(tree, run, by)
