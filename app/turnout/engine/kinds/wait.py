"""`wait` nodes, and the signals that they wait for."""

from turnout.definition.model.spec import WaitNode
from turnout.definition.plan import PlannedNode
from turnout.definition.scalars import instant, seconds
from turnout.engine.core import timers
from turnout.engine.core.ancestry import enclosing
from turnout.engine.core.cursor import State
from turnout.engine.core.facts import Need, ValueAt
from turnout.engine.core.history import Detail, Entry
from turnout.engine.core.protocols import Kind, Scope
from turnout.engine.core.scope import enforce, evaluate, load_output_scope
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.steps import complete_step, keep_open
from turnout.engine.core.tree import Effect, Tree
from turnout.errors import Conflict
from turnout.values import Value


class Wait(State, tag="wait"):
    until: float | None = None


class Signal(Effect):
    run_id: str
    name: str
    key: str
    seq: int


class SignalUsed(Effect):
    run_id: str
    name: str
    seq: int


class NextSignal(Need[int | None], frozen=True):
    """The seq of the run's oldest unused signal of this name, past `after`."""

    name: str
    after: int


class SignalKey(Need[int | None], frozen=True):
    """The seq of the signal that was sent with this key."""

    name: str
    key: str


class Waiter(Need[str | None], frozen=True):
    """The run that has waited longest at this address. It joins the tree."""

    address: str


class WaitKind(Kind):
    is_urgent = True  # A signal wakes only one wait, which must take it.

    def begin(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
        wait = Wait()
        for field in node.templates.keys() & {"duration", "until"}:
            written = evaluate(node, field, scope)
            try:
                wait.until = tree.facts.now + seconds(written) if field == "duration" else instant(written)
            except ValueError as error:
                raise StepError("expression", f"{field}: {error}.") from None
        keep_open(tree, run, wait)

    def go_on(self, tree: Tree, run: Run, node: PlannedNode) -> None:
        name, until = node.model_as(WaitNode).signal, run.cursor.get(Wait).until
        if name is None:
            if until is not None and until > tree.facts.now:
                timers.sleep(tree, run, until)
            else:
                _finish(tree, run, node, None, load_output_scope(tree, run, node))
            return

        # A wait in an inline body also hears the run that its expressions call `run`.
        outer = enclosing(tree, run)[-1]
        for owner in dict.fromkeys((run.id, outer.id)):
            if seq := _next_signal(tree, owner, name):
                value, scope = tree.facts.get(ValueAt(owner, seq)), load_output_scope(tree, run, node)
                tree.effects.append(SignalUsed(owner, name, seq))
                _finish(tree, run, node, value, scope)
                return
        timers.sleep(tree, run, wake_key=_address(outer.id, name))

    def sleeps_until(self, run: Run) -> float | None:
        return run.cursor.get(Wait).until

    def has_result(self, node: PlannedNode) -> bool:
        return node.model_as(WaitNode).signal is not None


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
    tree.effects.append(Signal(run.id, name, key, tree.keep(entry, value)))
    if waiter is not None:
        tree.schedule(tree.runs[waiter])


def _next_signal(tree: Tree, run_id: str, name: str) -> int | None:
    """Return the seq of the oldest unused signal, which may have been sent in this transaction."""
    signals = (one for one in tree.effects if isinstance(one, Signal | SignalUsed))
    recent = [one for one in signals if (one.run_id, one.name) == (run_id, name)]
    used = max((one.seq for one in recent if isinstance(one, SignalUsed)), default=0)
    unused = (one.seq for one in recent if one.seq > used)
    return tree.facts.get(NextSignal(run_id, name, used)) or next(unused, None)


def _finish(tree: Tree, run: Run, node: PlannedNode, value: Value | None, scope: Scope) -> None:
    result = value or tree.value(run, run.cursor.input)
    enforce(node.output_contract, result, "The signal's value" if value else "The step's result")
    complete_step(tree, run, node, value, scope)


def _address(run_id: str, name: str) -> str:
    return f"{run_id}/{name}"
