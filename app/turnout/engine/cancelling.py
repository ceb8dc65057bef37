"""Stopping runs: the one that was asked for, and the descendants that nobody waits for any more."""

from turnout.engine import attempts
from turnout.engine.facts import LiveDescendants
from turnout.engine.state import Detail, Run
from turnout.engine.steps import end_run
from turnout.engine.tree import Tree
from turnout.errors import Conflict


def cancel(tree: Tree, run: Run, by: str) -> None:
    if run.ended_at is not None:
        raise Conflict("run_ended", f"The run has already ended as {run.status}, so it cannot be cancelled.")
    stop_descendants(tree, run)
    _stop(tree, run, by)


def stop_descendants(tree: Tree, run: Run) -> None:
    """Cancel those in hand. The store marks any others as stopping, and the sweeper ends them in chunks."""
    fan = run.cursor.fan
    if fan is None or not fan.running:
        return
    if not tree.facts.get(LiveDescendants(run.id)):
        tree.stopping.append(run.id)
    stop_those_in_hand(tree, run)
    fan.failed += fan.running
    fan.running = 0


def stop_those_in_hand(tree: Tree, run: Run) -> None:
    below = [other for other in tree.runs.values() if other.ancestors and run.id in other.ancestors]
    for other in sorted(below, key=lambda other: -len(other.ancestors or ())):
        if other.ended_at is None:
            _stop(tree, other)
        tree.agenda.pop(other.id, None)


def finish_stopping(tree: Tree, run: Run) -> None:
    """End a run that was marked as stopping, and its ancestors up to the step that gave up on them."""
    line = [*(tree.runs[id] for id in run.ancestors or ()), run]
    top = next(
        (depth for depth in range(1, len(line)) if not waits_for(line[depth - 1], line[depth])), len(line) - 1
    )
    for other in reversed(line[top:]):
        if other.ended_at is None:
            _stop(tree, other)


def waits_for(parent: Run, child: Run) -> bool:
    cursor = parent.cursor
    return parent.ended_at is None and cursor.step == child.parent_step and cursor.error is None


def _stop(tree: Tree, run: Run, by: str | None = None) -> None:
    cursor, work = run.cursor, run.work
    if cursor.step and cursor.error is None:
        detail = Detail()
        if work is not None and work.token is not None:
            detail.attempt = attempts.ended(work, "cancelled")
            tree.revoked = True
        if fan := cursor.fan:
            fan.failed += fan.running
            fan.running = 0
            detail.children = fan.progress()
        tree.record(run, "step.cancelled", detail)
    if work is not None:
        work.state = "stopping"
    end_run(tree, run, "cancelled", by=by)
