"""`wait` nodes, and the signals that they wait for."""

from turnout.definition.model.spec import WaitNode
from turnout.definition.plan import PlannedNode
from turnout.definition.scalars import instant, seconds
from turnout.engine.core import timers
from turnout.engine.core.facts import NextSignal, SignalKey, ValueAt, Waiter
from turnout.engine.core.scope import Scope, enclosing, enforce, evaluate, output_scope
from turnout.engine.core.state import Detail, Entry, Run, Signal, StepError
from turnout.engine.core.steps import complete_step, fail_step
from turnout.engine.core.tree import Tree
from turnout.errors import Conflict
from turnout.values import Value


def begin(tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
    for field in node.templates.keys() & {"duration", "until"}:
        written = evaluate(node, field, scope)
        try:
            run.cursor.until = tree.facts.now + seconds(written) if field == "duration" else instant(written)
        except ValueError as error:
            raise StepError("expression", f"{field}: {error}.") from None
    run.cursor.phase = "wait"
    tree.schedule(run)


def tend(tree: Tree, run: Run) -> None:
    """End the wait if it is over, or else sleep on."""
    node, cursor = run.node, run.cursor
    assert isinstance(node.model, WaitNode)
    name = node.model.signal
    if name is None:
        if cursor.until is not None and cursor.until > tree.facts.now:
            timers.sleep(tree, run, cursor.until)
            return
        _finish(tree, run, node, None, output_scope(tree, run, node))
        return

    # A wait in an inline body also hears the run that its expressions call `run`.
    outer = enclosing(tree, run)[-1]
    for owner in dict.fromkeys((run.id, outer.id)):
        if seq := _next_signal(tree, owner, name):
            value, scope = tree.facts.get(ValueAt(owner, seq)), output_scope(tree, run, node)
            tree.signals_used[owner, name] = seq
            _finish(tree, run, node, value, scope)
            return
    timers.sleep(tree, run, wake_key=_address(outer.id, name))


def signal(tree: Tree, run: Run, name: str, value: Value, key: str, by: str) -> None:
    """Queue a signal, and wake the wait that has been listening for it longest."""
    if (seq := tree.facts.get(SignalKey(run.id, name, key))) is not None:
        if tree.value(run, seq).text != value.text:
            raise Conflict("key_reused", f'The key "{key}" has already sent this signal with another value.')
        return
    if run.ended_at is not None:
        raise Conflict("run_ended", f"The run has ended as {run.status}, so it takes no more signals.")
    work = run.work
    if work and work.state == "timer" and work.wake_key == _address(enclosing(tree, run)[-1].id, name):
        waiter: str | None = run.id
    else:
        waiter = tree.facts.get(Waiter(run.id, _address(run.id, name)))
    entry = tree.record(run, "signal.received", Detail(by=by, signal=name))
    entry.step = entry.node = None
    tree.signals.append(Signal(run.id, name, key, tree.keep(entry, value)))
    if waiter is not None:
        tree.schedule(tree.runs[waiter])


def _next_signal(tree: Tree, run_id: str, name: str) -> int | None:
    used = tree.signals_used.get((run_id, name), 0)
    new = (one.seq for one in tree.signals if one.run_id == run_id and one.name == name and one.seq > used)
    return tree.facts.get(NextSignal(run_id, name, used)) or next(new, None)


def _finish(tree: Tree, run: Run, node: PlannedNode, value: Value | None, scope: Scope) -> None:
    result = value or tree.value(run, run.cursor.input)
    run.work = None
    try:
        enforce(node.output_contract, result, "The signal's value" if value else "The step's result")
    except StepError as error:
        fail_step(tree, run, error.failure)
    else:
        complete_step(tree, run, node, value, scope)


def _address(run_id: str, name: str) -> str:
    return f"{run_id}/{name}"
