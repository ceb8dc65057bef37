"""Stopping runs: the one that was asked for, and the descendants that nobody waits for any more."""

from turnout.engine import attempts, joins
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
    stop_abandoned(tree, run)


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


def stop_abandoned(tree: Tree, run: Run) -> None:
    """If some step above has given up on this run, end it and its ancestors up to that step."""
    line = [*(tree.runs[id] for id in run.ancestors or ()), run]
    broken = (depth for depth in range(1, len(line)) if not joins.waits_for(line[depth - 1], line[depth]))
    for other in reversed(line[next(broken, len(line)) :]):
        if other.ended_at is None:
            _stop(tree, other)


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
    end_run(tree, run, "cancelled", by=by)
