"""Stopping runs and steps: on request, at a deadline, and when nobody waits for them any more."""

from turnout.engine import attempts
from turnout.engine.counting import waits_for
from turnout.engine.facts import LiveDescendants
from turnout.engine.state import Detail, Run
from turnout.engine.steps import end_run, fail_step
from turnout.engine.tree import Tree
from turnout.errors import Conflict
from turnout.wire import Failure


def cancel(tree: Tree, run: Run, by: str) -> None:
    if run.ended_at is not None:
        raise Conflict("run_ended", f"The run has already ended as {run.status}, so it cannot be cancelled.")
    stop(tree, run, by)
    stop_abandoned(tree, run)


def stop(tree: Tree, run: Run, by: str | None = None) -> None:
    stop_descendants(tree, run)
    _stop_one(tree, run, by)


def miss_deadline(tree: Tree, run: Run) -> None:
    """A step's deadline can be routed. The run's own cannot, as no time is left to handle it."""
    cursor = run.cursor
    stop_descendants(tree, run)
    whole_run = cursor.run_deadline is not None and cursor.run_deadline <= tree.facts.now
    if whole_run:
        message = "The run has passed its deadline."
        if run.parent_id is None:
            message += " A retry needs a longer one, which also counts from the run's start."
        failure = Failure("deadline", message, cursor.node)
    else:
        failure = Failure("deadline", f"The step has passed its deadline of {run.node.model.deadline:.10g}s.")
    if cursor.step:
        fail_step(tree, run, failure, _interrupted(tree, run))
    if whole_run:
        end_run(tree, run, "failed", failure)


def needs_to_stop(run: Run) -> list[LiveDescendants]:
    fan = run.cursor.fan
    return [LiveDescendants(run.id)] if fan is not None and fan.running else []


def stop_descendants(tree: Tree, run: Run) -> None:
    """Cancel those in hand. The store marks any others as stopping, and the sweeper ends them in chunks."""
    for need in needs_to_stop(run):
        if not tree.facts.get(need):
            tree.stopping.append(run.id)
        _stop_those_in_hand(tree, run)
        _write_off_children(run)


def _stop_those_in_hand(tree: Tree, run: Run) -> None:
    below = [other for other in tree.runs.values() if other.ancestors and run.id in other.ancestors]
    for other in sorted(below, key=lambda other: -len(other.ancestors or ())):
        if other.ended_at is None:
            _stop_one(tree, other)


def stop_abandoned(tree: Tree, run: Run) -> None:
    """If some step above has given up on this run, end it and its ancestors up to that step."""
    line = [*(tree.runs[id] for id in run.ancestors or ()), run]
    broken = (depth for depth in range(1, len(line)) if not waits_for(line[depth - 1], line[depth]))
    for other in reversed(line[next(broken, len(line)) :]):
        if other.ended_at is None:
            _stop_one(tree, other)


def _stop_one(tree: Tree, run: Run, by: str | None = None) -> None:
    if run.cursor.step and run.cursor.error is None:
        tree.record(run, "step.cancelled", _interrupted(tree, run))
    end_run(tree, run, "cancelled", by=by)


def _interrupted(tree: Tree, run: Run) -> Detail:
    """Take the step away from whoever has it, and say how it stood."""
    detail, work = Detail(), run.work
    if work is not None and work.token is not None:
        detail.attempt = attempts.ended(work, "cancelled")
        tree.revoked = True
    if run.cursor.fan is not None:
        _write_off_children(run)
        detail.children = run.cursor.fan.progress()
    return detail


def _write_off_children(run: Run) -> None:
    if fan := run.cursor.fan:
        fan.failed += fan.running
        fan.cancelled += fan.running
        fan.running = 0
