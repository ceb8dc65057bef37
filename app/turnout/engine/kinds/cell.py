"""`cell` nodes: code whose calls are child runs, and which any worker can replay from the journal.

Each attempt is one advance: the code runs until it must wait, and reports the calls that it has come to.
The order in which those end is the journal.
"""

from msgspec import Struct

from turnout import limits
from turnout.definition.plan import PlannedGraph, PlannedNode
from turnout.engine.children.kind import ParentKind, count_end, spawn, too_deep
from turnout.engine.children.reopen import Unsuccessful, take_back
from turnout.engine.core import timers
from turnout.engine.core.ancestry import is_halted
from turnout.engine.core.cursor import Children
from turnout.engine.core.history import Detail, EndedAttempt
from turnout.engine.core.protocols import Scope
from turnout.engine.core.scope import evaluate, load_output_scope
from turnout.engine.core.state import Report, Run
from turnout.engine.core.steps import complete_step
from turnout.engine.core.tree import Tree
from turnout.engine.work.kind import QueuedKind
from turnout.values import Json, Value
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


class Calls(Children, tag="cell"):
    live: list[int] = []  # the calls that are not in the journal
    unheeded: list[int] = []  # those that ended in doubt, if the code has made no call since
    journal: int = 0  # the newest entry there
    returned: int = 0  # the cell's value

    @property
    def all_ended(self) -> bool:
        return False  # The code may make more calls.

    @property
    def closing(self) -> bool:
        return self.failure is not None or self.returned != 0

    def open_calls(self) -> list[int]:
        """The calls for a retry: those that stopped with their cell, or whose failure ended it."""
        details = self.failure and self.failure.details
        fatal = details.get("call") if isinstance(details, dict) else None
        return list(dict.fromkeys([*self.live, *([fatal] if isinstance(fatal, int) else []), *self.unheeded]))

    def would_reopen(self, position: int | None) -> bool:
        return position in self.open_calls()


class CellKind(QueuedKind, ParentKind[Calls]):
    def brief(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope) -> dict[str, Json]:
        return {"code": evaluate(node, "code", scope, as_text=True)}

    def go_on(self, tree: Tree, run: Run, node: PlannedNode) -> None:
        (QueuedKind if run.cursor.state is None else ParentKind).go_on(self, tree, run, node)

    def offer(self, tree: Tree, run: Run) -> None:
        run.cursor.state = run.cursor.state or Calls(0)
        super().offer(tree, run)

    def proceed(self, tree: Tree, run: Run, node: PlannedNode, children: Calls) -> None:
        if children.returned:
            output, scope = tree.value(run, children.returned), load_output_scope(tree, run, node)
            complete_step(tree, run, node, output, scope, Detail(children=children.progress()))
            return
        if children.resume_from is not None:
            stopped = [Unsuccessful(run.id, run.cursor.step, position, 1) for position in children.live]
            tree.facts.prefetch(stopped)
            for need in stopped:
                take_back(tree, run, children, tree.runs[tree.facts.get(need)[0]])
            children.resume_from = None
        self.offer(tree, run)

    def prefetch_result(self, tree: Tree, run: Run, node: PlannedNode) -> Scope:
        return {}

    def on_result(self, tree: Tree, run: Run, report: Report, attempt: EndedAttempt, scope: Scope) -> None:
        if isinstance(report.advance, Advance):
            self._advance(tree, run, report.advance, attempt)
            return
        # The step ends in an act of its own, which first halts any calls that are left.
        entry = tree.record(run, "cell.returned", Detail(attempt))
        self.children(run).returned, run.work = tree.keep(entry, report.output or Value("null")), None
        tree.schedule(run)

    def on_last_failure(self, tree: Tree, run: Run, failure: Failure) -> None:
        """The step fails once its calls have stopped."""
        self.children(run).failure, run.work = failure, None
        tree.schedule(run)

    def on_child_ended(self, tree: Tree, run: Run, child: Run) -> None:
        """Put a call's end in the journal, unless it ends with the cell and is for a retry to resume."""
        calls = self.children(run)
        in_doubt = count_end(calls, child)
        calls.completed += child.output_seq is not None
        stopping = calls.closing or is_halted(tree, run)
        if child.output_seq is not None or not stopping:
            calls.live.remove(position := child.position or 0)
            calls.journal = tree.record(run, "call.ended", Detail(call=position)).seq
            if in_doubt:
                calls.unheeded.append(position)
        if run.work is not None and run.work.state != "timer":
            return  # Its next advance is on offer, or a worker holds it.
        if stopping:
            tree.schedule(run)
        else:
            self.offer(tree, run)

    def forget_failures(self, tree: Tree, run: Run, children: Calls, keep_failures: bool) -> None:
        children.cancelled = max(children.cancelled - len(children.live), 0)
        for call in children.open_calls()[len(children.live) :]:
            children.journal = tree.record(run, "call.reopened", Detail(call=call)).seq
            children.live.append(call)
        children.unheeded = []
        children.failed = children.started - children.completed - len(children.live)
        children.running = children.resume_from = 0

    def _advance(self, tree: Tree, run: Run, step: Advance, attempt: EndedAttempt) -> None:
        calls = self.children(run)
        new = step.calls[max(calls.started - step.first, 0) :]
        if new and (failure := _refusal(run, calls, step, len(new))):
            calls.failure, new = failure, []
        calls.total += len(new)
        if new:  # The code has gone on, so it has dealt with any doubt that it was told of.
            calls.doubts, calls.unheeded = 0, []
        entry = tree.record(run, "cell.advanced", Detail(attempt, children=calls.progress(), read=step.read))
        if step.admitted is not None:
            tree.keep(entry, step.admitted)
        for call in new:
            calls.live.append(calls.started)
            spawn(tree, run, calls, call.graph, call.input)
        if calls.failure is None and calls.journal > step.read:
            self.offer(tree, run)
        elif calls.failure is None and calls.running:
            timers.sleep(tree, run)
        else:
            stuck = Failure("cell_error", "The cell waits, but none of its calls is running.")
            self.on_last_failure(tree, run, calls.failure or stuck)


def _refusal(run: Run, calls: Calls, step: Advance, count: int) -> Failure | None:
    if step.first > calls.started:
        return Failure("cell_error", f"The cell's call {step.first} came before its call {calls.started}.")
    if calls.running + count > limits.CELL_LIVE_CALLS or calls.started + count > limits.CELL_CALLS:
        most = f"{limits.CELL_CALLS:,} calls, and {limits.CELL_LIVE_CALLS} at once"
        return Failure("limit_exceeded", f"A cell may make at most {most}.")
    return too_deep(run)
