"""The loop that moves a tree's runs until each has ended or waits for something."""

from collections.abc import Callable
from typing import Any

from turnout import values
from turnout.definition.plan import PlannedNode
from turnout.engine.children import kind, stop
from turnout.engine.children.counts import is_halted
from turnout.engine.core import after, timers
from turnout.engine.core.facts import Need, NotLoaded
from turnout.engine.core.scope import Scope, add_step, build, enforce, evaluate, gather
from turnout.engine.core.state import Detail, Entry, Run, StepError
from turnout.engine.core.steps import end_run, fail_step, route_failure
from turnout.engine.core.tree import Tree
from turnout.engine.kinds import flow, wait
from turnout.engine.policies import approval, progress
from turnout.engine.work import attempts
from turnout.engine.work import kind as readying
from turnout.wire import Failure

Handler = Callable[[Tree, Run, PlannedNode, Scope, Entry], None]

HANDLERS: dict[str, Handler] = {
    "agent": readying.begin,
    "human": readying.begin,
    "script": readying.begin,
    "task": readying.begin,
    "http": readying.begin,
    "cell": readying.begin,
    "workspace": readying.begin,
    "transform": flow.begin,
    "condition": flow.begin,
    "exit": flow.begin,
    "wait": wait.begin,
    "workflow": kind.begin,
    "map": kind.begin,
    "parallel": kind.begin,
    "team": kind.begin,
}


def advance(tree: Tree, spent: Callable[[], bool]) -> list[Need[Any]]:
    """Work through the agenda, and say what must be loaded before the rest of it can be done.

    Once the budget is `spent`, a run that could still move gets a timer that is due now.
    """
    agenda = tree.agenda
    needs: list[Need[Any]] = []
    blocked: dict[str, Run] = {}
    while agenda:
        run = agenda.pop(next(iter(agenda)))
        blocked.pop(run.id, None)  # A child's end may have given it something else to do.
        if run.ended_at is not None:
            continue
        try:
            if run.cursor.error is not None:
                route_failure(tree, run, run.cursor.error)
            elif spent() and run.cursor.phase != "wait":  # A signal wakes one wait, which must take it now.
                timers.sleep(tree, run, tree.facts.now)
            else:
                _act(tree, run)
        except NotLoaded as missing:
            needs += missing.needs
            blocked[run.id] = run
    agenda.update(blocked)
    return needs


def wake(tree: Tree, run: Run) -> None:
    """Do what has come due. The sweeper read that without a lock, so it is checked again here."""
    work = run.work
    if work is None or work.due_at is None or work.due_at > tree.facts.now:
        return
    if work.state == "stopping":
        stop.stop_abandoned(tree, run)
        if run.ended_at is None:
            stop.halt(tree, run)
    elif work.deadline is not None and work.deadline <= work.due_at:
        stop.miss_deadline(tree, run)
    elif work.state == "claimed":
        attempts.expire(tree, run, work)
    elif work.state == "delayed":
        readying.resume(tree, run, work)
    elif work.state == "timer":
        tree.schedule(run)


def _act(tree: Tree, run: Run) -> None:
    cursor = run.cursor
    if cursor.run_deadline is not None and cursor.run_deadline <= tree.facts.now:
        stop.miss_deadline(tree, run)
    elif run.parent_id is not None and not cursor.given and is_halted(tree, run):
        stop.halt(tree, run)
    elif cursor.phase == "enter":
        _enter(tree, run)
    elif cursor.fan is not None:
        kind.tend(tree, run, cursor.fan)
    elif cursor.phase == "wait":
        wait.tend(tree, run)
    elif cursor.phase == "work":
        readying.take_up(tree, run, run.node)
    elif cursor.after:
        after.tend(tree, run)
    elif cursor.scheduled_for is not None and cursor.scheduled_for > tree.facts.now:
        timers.sleep(tree, run, cursor.scheduled_for)
    else:
        _check_input(tree, run)


def _check_input(tree: Tree, run: Run) -> None:
    try:
        enforce(run.graph.input_contract, tree.value(run, run.input_seq), "The workflow's input")
    except StepError as error:
        error.failure.node = run.cursor.node
        end_run(tree, run, "failed", error.failure)
    else:
        run.cursor.phase = "enter"
        tree.schedule(run)


def _enter(tree: Tree, run: Run) -> None:
    cursor, node = run.cursor, run.node
    limit = max(run.graph.plan.step_limit, tree.root.cursor.step_limit)
    if cursor.steps >= limit:
        message = f"The run has used all {limit:,} of its steps. Raise limits.steps, or retry with more."
        end_run(tree, run, "failed", Failure("limit_exceeded", message, node.id))
        return
    scope = gather(tree, run, node, cursor.value)
    if node.work is None or node.input_contract is not None or node.witnesses or node.cache_seconds:
        tree.value(run, cursor.value)
    unapproved = approval.unmet(tree, run, node) if node.required else None

    run.work = None
    cursor.steps += 1
    cursor.step_deadline = node.model.deadline and tree.facts.now + node.model.deadline
    cursor.step = tree.root.last_seq + 1
    cursor.input = cursor.value
    started = tree.record(run, "step.started", ref=cursor.value)
    if node.is_required:
        cursor.seen.pop(node.id, None)
    if cursor.workspace is not None:
        started.detail = values.dumps(Detail(commit=cursor.commit))
    try:
        if node.counts_visits:
            _count_visit(run, node)
            add_step(scope, run)
        if "input" in node.templates:
            scope["input"] = evaluate(node, "input", scope)
            cursor.input = tree.keep(started, build(scope["input"], "The step's input"))
        if node.input_contract is not None:
            enforce(node.input_contract, tree.value(run, cursor.input), "The step's input")
        if unapproved is not None:
            raise unapproved
        if node.model.progress is not None:
            progress.visit(run, node, node.model.progress.patience, scope)
        if node.witnesses:
            approval.witness(tree, run, node)
            started.detail = values.dumps(Detail(commit=cursor.commit, input_digest=cursor.input_digest))
        HANDLERS[node.kind](tree, run, node, scope, started)
    except StepError as error:
        fail_step(tree, run, error.failure)


def _count_visit(run: Run, node: PlannedNode) -> None:
    visit = run.cursor.visits[node.id] = run.cursor.visits.get(node.id, 0) + 1
    most = node.model.max_visits
    if most is not None and visit - run.cursor.forgiven.get(node.id, 0) > most:
        raise StepError("max_visits", f'Node "{node.id}" has had all {most} of its visits.')
