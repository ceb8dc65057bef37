"""Acting on a run from outside: cancel, retry, resolve, pause, resume and signal."""

from collections.abc import Callable

from msgspec import UNSET

from turnout import values, wire
from turnout.definition.plan import SETTLING
from turnout.definition.scalars import seconds
from turnout.engine.children import stop
from turnout.engine.control import doubts
from turnout.engine.control import pause as pausing
from turnout.engine.control import retry as retrying
from turnout.engine.core.facts import RecentSteps, Recorded
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree
from turnout.engine.kinds import wait
from turnout.errors import Conflict, Forbidden, Invalid
from turnout.service import ids
from turnout.service.access.roles import Caller, has, require
from turnout.service.runs.steps import parse_step_id
from turnout.store.postgres import Store
from turnout.store.write.batch import new_id
from turnout.store.write.commands import Command
from turnout.store.write.loader import Loader

Act = Callable[[Tree, Run], None]


class Control(Command[None]):
    """Apply an action to a run. It may reach far into the tree, so it gets a transaction of its own."""

    alone = True

    def __init__(self, caller: Caller, run_id: str, act: Act) -> None:
        self.run_id = self._id = ids.run_id(run_id)
        self._caller, self._act = caller, act
        self._wrote: Recorded | None = None

    def apply(self, loaded: Loader) -> None:
        tree, run = loaded.find(self._id)
        if not has(self._caller, "app") and tree.root.origin.started_by != self._caller.id:
            raise Forbidden(
                "forbidden", "An agent's token may cancel and retry only the runs that it started."
            )
        # The run's state cannot say whether a commit in doubt went through: others may have acted since.
        if self._wrote is not None and loaded.facts.get(self._wrote):
            return
        before = len(tree.entries)
        self._act(tree, run)
        for entry in tree.entries[before : before + 1]:
            self._wrote = Recorded(entry.run_id, entry.seq, loaded.facts.now)


class Retry(Control):
    """A retry that would fail again before any step could run is refused, and leaves the run as it was."""

    _recent: list[tuple[str, bool]]

    def apply(self, loaded: Loader) -> None:
        loaded.find(self._id)
        self._recent = loaded.facts.get(RecentSteps(self._id))
        super().apply(loaded)

    def verify(self, loaded: Loader) -> None:
        if self.refusal is not None:
            return
        tree, run = loaded.find(self._id)
        kinds = {entry.type for entry in tree.entries}
        if run.error is not None and "run.retried" in kinds and "step.completed" not in kinds:
            message = f"A retry would fail again at once: {run.error.message.rstrip('.')}."
            if run.error.code not in ("limit_exceeded", "deadline"):
                message += (
                    f" To redo a step, fork the run: `turnout runs fork {run.id} {self._fork_from(run)}`."
                )
            raise Conflict("retry_changes_nothing", message)

    def _fork_from(self, run: Run) -> str:
        """Suggest the options of a fork: the step whose result an `exit` reports, or else a new version."""
        if run.node.kind == "exit":
            for id, rerouted in self._recent:
                node = run.graph.nodes[id]
                if id != SETTLING and (rerouted or node.work or node.bodies):
                    return f"--step {id}"
        return "--version latest"


class Controls:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def cancel(self, caller: Caller, id: str) -> None:
        require(caller, "cancel a run", "app", "agent")
        await self._do(caller, id, cancel_as(caller))

    async def retry(self, caller: Caller, id: str, request: wire.RetryRun) -> None:
        require(caller, "retry a run", "app", "agent")
        await self._store.commit(Retry(caller, id, retry_as(caller, request.limits, request.repeat_in_doubt)))

    async def resolve(self, caller: Caller, step_id: str, request: wire.ResolveStep) -> str:
        """Record what became of a step in doubt, and return the id of its run."""
        require(caller, "resolve a step in doubt", "app")
        if request.as_ != "done" and request.output is not UNSET:
            raise Invalid("invalid_request", f'Only "done" takes an output, not "{request.as_}".')
        id, step = parse_step_id(step_id)
        output = values.submitted(None if request.output is UNSET else request.output, "The output")
        await self._do(
            caller, id, lambda tree, run: doubts.resolve(tree, run, step, request.as_, output, caller.owner)
        )
        return id

    async def pause(self, caller: Caller, id: str) -> None:
        require(caller, "pause a run", "app")
        await self._do(caller, id, lambda tree, run: pausing.pause(tree, run, caller.owner))

    async def resume(self, caller: Caller, id: str) -> None:
        require(caller, "resume a run", "app")
        await self._do(caller, id, lambda tree, run: pausing.resume(tree, run, caller.owner))

    async def signal(self, caller: Caller, id: str, name: str, request: wire.SendSignal) -> None:
        require(caller, "signal a run", "app")
        if len(name) > 100 or not name.isprintable():
            raise Invalid("invalid_request", "A signal's name is printable text of at most 100 characters.")
        value, key = values.submitted(request.value, "The signal's value"), request.key or new_id()
        await self._do(caller, id, lambda tree, run: wait.signal(tree, run, name, value, key, caller.owner))

    async def _do(self, caller: Caller, id: str, act: Act) -> None:
        await self._store.commit(Control(caller, id, act))


def cancel_as(caller: Caller) -> Act:
    return lambda tree, run: stop.cancel(tree, run, caller.owner)


def retry_as(caller: Caller, limits: wire.RaisedLimits | None, repeat_in_doubt: bool) -> Act:
    if repeat_in_doubt:
        require(caller, "repeat a step in doubt", "app")
    raised = limits or wire.RaisedLimits()
    if raised != wire.RaisedLimits():
        require(caller, "raise a run's limits", "app")
    try:
        deadline = None if raised.deadline is None else seconds(raised.deadline)
    except ValueError as error:
        raise Invalid("invalid_request", values.clean(f"limits.deadline: {error}.", 300)) from None
    return lambda tree, run: retrying.retry(
        tree, run, caller.owner, raised.steps, deadline, raised.tokens, raised.cost_usd, repeat_in_doubt
    )
