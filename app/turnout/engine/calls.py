"""A cell's advance: the calls that its code has come to, each of which becomes a child run."""

from msgspec import Struct

from turnout import limits
from turnout.definition.plan import PlannedGraph
from turnout.engine.children.spawn import spawn, too_deep
from turnout.engine.core import timers
from turnout.engine.core.cursor import Fan
from turnout.engine.core.state import Detail, EndedAttempt, Run
from turnout.engine.core.tree import Tree
from turnout.engine.work import offers
from turnout.values import Value
from turnout.wire import Failure


class Call(Struct, gc=False):
    graph: PlannedGraph
    input: Value


class Advance(Struct, gc=False):
    """The code has used the journal up to the seq `read`, and waits. `calls` begin at position `first`."""

    read: int
    first: int
    calls: list[Call]
    admitted: Value | None = None


def advance(tree: Tree, run: Run, fan: Fan, step: Advance, attempt: EndedAttempt) -> None:
    new = step.calls[max(fan.started - step.first, 0) :]
    if new and (failure := _obstacle(run, fan, step, len(new))):
        fan.failure, new = failure, []
    fan.total += len(new)
    if new:  # The code has gone on, so it has dealt with any doubt that it was told of.
        fan.doubts, fan.unheeded = 0, []
    entry = tree.record(run, "cell.advanced", Detail(attempt, children=fan.progress(), read=step.read))
    if step.admitted is not None:
        tree.keep(entry, step.admitted)
    for call in new:
        fan.live.append(fan.started)
        spawn(tree, run, fan, call.graph, call.input)
    if fan.failure is None and fan.journal > step.read:
        offers.offer(tree, run, run.node)
    elif fan.failure is None and fan.running:
        timers.sleep(tree, run)
    else:
        fan.failure = fan.failure or Failure(
            "cell_error", "The cell waits, but none of its calls is running."
        )
        run.work = None
        tree.schedule(run)


def finish(tree: Tree, run: Run, fan: Fan, output: Value, attempt: EndedAttempt) -> None:
    """The step ends in an act of its own, which first halts any calls that are left."""
    fan.returned = tree.keep(tree.record(run, "cell.returned", Detail(attempt)), output)
    run.work = None
    tree.schedule(run)


def _obstacle(run: Run, fan: Fan, step: Advance, count: int) -> Failure | None:
    if step.first > fan.started:
        return Failure("cell_error", f"The cell's call {step.first} came before its call {fan.started}.")
    if fan.running + count > limits.CELL_LIVE_CALLS or fan.started + count > limits.CELL_CALLS:
        most = f"{limits.CELL_CALLS:,} calls, and {limits.CELL_LIVE_CALLS} at once"
        return Failure("limit_exceeded", f"A cell may make at most {most}.")
    return too_deep(run)
