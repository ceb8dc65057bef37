"""Stopping runs and steps: on request, at a deadline, and when nobody waits for them any more.

A cancel or a deadline cuts running code short. A step that is failing only halts its descendants: each stops
as soon as it has no code running, so that no effect is left in doubt.
"""

from turnout.definition.model.lanes import EFFECT_KINDS
from turnout.engine.children.counts import waits_for
from turnout.engine.core import timers
from turnout.engine.core.facts import LiveDescendants
from turnout.engine.core.state import Detail, Run
from turnout.engine.core.steps import end_run, fail_step
from turnout.engine.core.tree import Tree
from turnout.engine.work import attempts
from turnout.errors import Conflict
from turnout.wire import Failure


def cancel(tree: Tree, run: Run, by: str) -> None:
    if run.ended_at is not None:
        raise Conflict("run_ended", f"The run has already ended as {run.status}, so it cannot be cancelled.")
    _abandon_descendants(tree, run)
    _stop_one(tree, run, by)
    stop_abandoned(tree, run)


def miss_deadline(tree: Tree, run: Run) -> None:
    """A step's deadline can be routed. The run's own cannot, as no time is left to handle it."""
    cursor = run.cursor
    if cursor.run_deadline is not None and cursor.run_deadline <= tree.facts.now:
        _abandon_descendants(tree, run)
        message = "The run has passed its deadline."
        if run.parent_id is None:
            message += " A retry needs a longer one, which also counts from the run's start."
        failure = Failure("deadline", message, cursor.node)
        if cursor.step:
            fail_step(tree, run, failure, _interrupted(tree, run))
        end_run(tree, run, "failed", cursor.error or failure)
        return
    failure = Failure("deadline", f"The step has passed its deadline of {run.node.model.deadline:.10g}s.")
    if (fan := cursor.fan) is None or not fan.running:
        fail_step(tree, run, failure, _interrupted(tree, run))
        return
    # The step fails once its children have ended, as only then is it known whether any is in doubt.
    tree.facts.require(needs_to_stop(run))
    fan.failure, fan.halted, cursor.step_deadline = fan.failure or failure, True, None
    halt_descendants(tree, run, at_once=True)
    _wait_for_children(tree, run)
    tree.schedule(run)


def needs_to_stop(run: Run) -> list[LiveDescendants]:
    fan = run.cursor.fan
    return [LiveDescendants(run.id)] if fan is not None and fan.running else []


def halt_descendants(tree: Tree, run: Run, *, at_once: bool = False) -> None:
    """Halt those in hand. The store marks any others as stopping, and the sweeper halts them in chunks."""
    for need in needs_to_stop(run):
        if not tree.facts.get(need):
            (tree.stopping if at_once else tree.halting).append(run.id)
        for other in _live_below(tree, run):
            halt(tree, other, at_once=at_once)


def halt(tree: Tree, run: Run, *, at_once: bool = False) -> None:
    """Cancel the run, unless it has live children or running code. Then it is halted again when those end."""
    fan, work = run.cursor.fan, run.work
    if fan is not None and fan.running:
        _wait_for_children(tree, run)
    elif at_once or work is None or work.state != "claimed" or run.node.kind not in EFFECT_KINDS:
        _stop_one(tree, run)


def stop_abandoned(tree: Tree, run: Run) -> None:
    """If some step above has given up on this run, end it and its ancestors up to that step."""
    line = [*(tree.runs[id] for id in run.ancestors or ()), run]
    broken = (depth for depth in range(1, len(line)) if not waits_for(line[depth - 1], line[depth]))
    for other in reversed(line[next(broken, len(line)) :]):
        if other.ended_at is None:
            _stop_one(tree, other)


def _abandon_descendants(tree: Tree, run: Run) -> None:
    """Cancel those in hand. The store marks any others as stopping, and the sweeper ends them in chunks."""
    for need in needs_to_stop(run):
        all_in_hand = tree.facts.get(need)
        for other in _live_below(tree, run):
            _stop_one(tree, other)
        if not all_in_hand and (fan := run.cursor.fan):
            tree.stopping.append(run.id)
            fan.doubts += run.parent_id is not None  # Its parent cannot wait to learn whether there are any.


def _live_below(tree: Tree, run: Run) -> list[Run]:
    """Those in hand, deepest first."""
    below = [one for one in tree.runs.values() if one.ended_at is None and run.id in (one.ancestors or ())]
    return sorted(below, key=lambda one: -len(one.ancestors or ()))


def _wait_for_children(tree: Tree, run: Run) -> None:
    """This takes a cell's advance from its worker, which does no harm: the journal is the truth."""
    tree.revoked |= run.work is not None and run.work.token is not None
    timers.sleep(tree, run)


def _stop_one(tree: Tree, run: Run, by: str | None = None) -> None:
    if run.cursor.step and run.cursor.error is None:
        tree.record(run, "step.cancelled", _interrupted(tree, run))
    end_run(tree, run, "cancelled", by=by)


def _interrupted(tree: Tree, run: Run) -> Detail:
    """Take the step away from whoever has it, and say how it stood."""
    detail, work = Detail(), run.work
    if work is not None and work.token is not None:
        detail.attempt = attempts.ended(work, "cancelled")
        attempts.note_lingering(tree, run, work)
        run.cursor.doubt |= not attempts.is_safe_to_repeat(run)
        tree.revoked = True
    detail.in_doubt = run.cursor.doubt
    if fan := run.cursor.fan:
        fan.failed += fan.running
        fan.cancelled += fan.running
        fan.running = 0
        detail.children = fan.progress()
    return detail
