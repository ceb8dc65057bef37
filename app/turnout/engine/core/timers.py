"""Deadlines, and the rows that bring a run back at a time or on a signal."""

from turnout.engine.core.cursor import Cursor
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree


def deadline_of(cursor: Cursor) -> float | None:
    """Return the step's deadline or the run's, whichever comes first."""
    return earliest(cursor.step_deadline, cursor.run_deadline)


def earliest(one: float | None, other: float | None) -> float | None:
    return other if one is None or (other is not None and other < one) else one


def sleep(tree: Tree, run: Run, until: float | None = None, wake_key: str | None = None) -> None:
    """Leave the run until a time, its deadline or `wake_key`, whichever comes first.

    With none of them it has no row in `work`, and only something else, such as a child's end, schedules it.
    """
    deadline = deadline_of(run.cursor)
    due_at = earliest(until, deadline)
    tree.changed[run.id] = run
    run.work = None
    if due_at is not None or wake_key is not None:
        timer = run.work = run.new_work("timer", run.priority, deadline)
        timer.sort_key, timer.due_at, timer.wake_key = tree.facts.next_sort_key(), due_at, wake_key


def start_run_clock(run: Run, now: float) -> None:
    limit = None if run.graph.enclosing else run.graph.plan.definition.limits.deadline
    run.cursor.run_deadline = None if limit is None else now + limit
