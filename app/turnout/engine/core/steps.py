"""How runs open and end, and how a step's result or failure moves the cursor."""

from collections.abc import Sequence

import msgspec

from turnout import values
from turnout.definition.model.pull_requests import PullRequest, pull_request
from turnout.definition.plan import SETTLING, PlannedGraph, PlannedNode
from turnout.engine.children import counts
from turnout.engine.core import timers
from turnout.engine.core.cursor import Cursor, Detour, Workspace
from turnout.engine.core.facts import Facts
from turnout.engine.core.scope import Scope, build, enforce, evaluate
from turnout.engine.core.state import NO_ORIGIN, CachedResult, Detail, Entry, Origin, Run, StepError, step_id
from turnout.engine.core.tree import Tree
from turnout.engine.policies import approval
from turnout.engine.policies import workspace as workspaces
from turnout.values import Value
from turnout.wire import Failure, RunStatus


def start_root(
    facts: Facts,
    id: str,
    graph: PlannedGraph,
    input: Value,
    priority: int = 0,
    origin: Origin = NO_ORIGIN,
    start_at: float | None = None,
    after: Sequence[str] = (),
) -> Tree:
    """The caller has checked the input against the workflow's contract."""
    cursor = Cursor(graph.first, 0, "enter" if start_at is None else "start", scheduled_for=start_at)
    run = Run(id, id, graph, cursor, "running", priority, 0, facts.now, origin=origin)
    if after:
        cursor.after, cursor.phase = list(after), "start"
    else:
        timers.start_run_clock(run, max(facts.now, start_at or 0))
    tree = Tree(facts, run)
    open_run(tree, run, input)
    return tree


def open_run(tree: Tree, run: Run, input: Value) -> None:
    tree.runs[run.id] = run
    detail = Detail(branch=run.cursor.branch, parent_id=run.parent_id) if run.cursor.branch else None
    run.input_seq = run.cursor.value = tree.keep(tree.record(run, "run.started", detail), input)
    run.cursor.budgeted |= run.graph.has_budget
    workspaces.start(run)
    tree.schedule(run)


def complete_step(
    tree: Tree,
    run: Run,
    node: PlannedNode,
    result: Value | None,
    scope: Scope,
    detail: Detail | None = None,
    chosen: str | None = None,
    workspace: Workspace | None = None,
) -> None:
    """Route a result that has met its contract. No `result` means that the step passes its input on.

    `workspace` is where the step has got to. The run stands there only if the step does complete.
    """
    cursor = run.cursor
    output = raw = tree.value(run, cursor.input) if result is None else result
    route = chosen or node.model.next
    following = route[output.data["outcome"]] if isinstance(route, dict) else route
    # What someone handed in is kept, even if `output` reshapes it or fails.
    handed_in = result.text if result and "output" in node.templates and not node.bodies else None
    if node.evaluates_at_end:
        try:
            scope = {**scope, "output": raw.data}
            if "output" in node.templates:
                output = result = build(evaluate(node, "output", scope), "The step's output")
            if "pull_request" in node.templates:
                tree.pull_requests += _pull_requests(node, scope)
        except StepError as error:
            fail_step(tree, run, error.failure, detail).brief = handed_in
            return

    cursor.doubt = False
    if workspace is not None:
        cursor.workspace = workspace
    if node.has_outcome and isinstance(raw.data, dict):
        detail = detail or Detail()
        detail.outcome = raw.data.get("outcome")
    entry = tree.record(run, "step.completed", detail, ref=cursor.input)
    entry.brief = handed_in
    seq = cursor.input if result is None else tree.keep(entry, result)
    if node.keeps_output:
        cursor.outputs[node.id] = seq
    if run.graph.tracks_sources:
        if seq != cursor.value:
            cursor.source, cursor.outputs[node.id] = node.id, seq
        if node.is_required:
            detail = detail or Detail()
            detail.seen = approval.conclude(run, node, raw)
            entry.detail = values.dumps(detail)
    if cursor.cache_key is not None and not cursor.messages:  # The key does not cover what they said.
        now, seconds = tree.facts.now, node.cache_seconds or 0
        tree.cached.append(CachedResult(cursor.cache_key, run.id, cursor.step, raw.text, now, now + seconds))
    if cursor.workspace is not None and cursor.workspace.pending is not None:
        _move(tree, run, SETTLING, seq, Detour(node.id, following))
        return
    if following is not None:
        _move(tree, run, following, seq)
        return
    try:
        enforce(run.graph.output_contract, output, "The workflow's output")
    except StepError as error:
        end_run(tree, run, "failed", _placed(error.failure, run))
    else:
        run.output_seq = seq
        end_run(tree, run, "completed")


def fail_step(tree: Tree, run: Run, failure: Failure, detail: Detail | None = None) -> Entry:
    detail = detail or Detail()
    if run.cursor.doubt:
        failure, detail.in_doubt = _with_doubt(failure, run), True
    run.cursor.error = detail.error = _placed(failure, run)
    run.work = None
    tree.schedule(run)
    return tree.record(run, "step.failed", detail)


def route_failure(tree: Tree, run: Run, failure: Failure) -> None:
    """Hand a failed step to its `on_failure` node, or fail the run."""
    cursor = run.cursor
    # The hidden node finishes the work of the one before it, and so shares its handlers.
    failed = cursor.detour.after if cursor.detour else cursor.node
    routes = run.graph.nodes[failed].model.on_failure if failed else None
    handler = _handler(routes, failure.code, cursor.in_doubt)
    if handler is None or (cursor.fan is not None and cursor.fan.dismissed):
        end_run(tree, run, "failed", failure)
        return
    error = {"code": failure.code, "message": failure.message, "details": failure.details}
    try:
        report = build(
            {"input": tree.value(run, run.cursor.input).data, "error": error}, "The failure's report"
        )
    except StepError:
        end_run(tree, run, "failed", failure)
    else:
        cursor.source = None
        if (own := cursor.workspace) and own.pending:
            own.unmerged, own.pending = own.pending, None
        _move(tree, run, handler, tree.keep(tree.record(run, "step.rerouted"), report))


def end_run(
    tree: Tree, run: Run, status: RunStatus, error: Failure | None = None, by: str | None = None
) -> None:
    run.status = status
    run.error = error
    run.ended_at = tree.facts.now
    run.work = None
    run.cursor.error = None
    if by is not None:
        run.cursor.goes_on = False
    if run.cursor.doubt:
        tree.doubts[run.id] = True
    tree.record(run, f"run.{status}", Detail(error=error, by=by) if error or by else None)
    if run.parent_id is not None:
        counts.count_in(tree, tree.runs[run.parent_id], run)


def _handler(routes: str | dict[str, str] | None, code: str, in_doubt: bool) -> str | None:
    """A step in doubt has not simply failed, so only a route that names what cut it short takes it."""
    if not isinstance(routes, dict):
        return None if in_doubt else routes
    if not in_doubt:
        return routes.get(code, routes.get("default"))
    return routes.get(code if code in ("timeout", "deadline") and code in routes else "outcome_unknown")


def _with_doubt(failure: Failure, run: Run) -> Failure:
    message = (
        f"{failure.message} Its effect may or may not have happened. "
        f"Check, and say which with `turnout runs resolve {step_id(run.id, run.cursor.step)}`."
    )
    return msgspec.structs.replace(failure, message=message)


def _move(tree: Tree, run: Run, node: str, value: int, detour: Detour | None = None) -> None:
    cursor = run.cursor
    cursor.detour = detour
    cursor.node = node
    cursor.value = value
    cursor.phase = "enter"
    cursor.step = cursor.input = cursor.messages = cursor.given = 0
    cursor.doubt = cursor.lingers = False
    cursor.input_digest = cursor.cache_key = cursor.queue = None
    cursor.fan = cursor.error = cursor.until = cursor.step_deadline = cursor.throttle = None
    if cursor.answers:
        cursor.answers = []
    tree.schedule(run)


def _pull_requests(node: PlannedNode, scope: Scope) -> list[PullRequest]:
    named = evaluate(node, "pull_request", scope)
    try:
        return [] if named is None else [pull_request(named)]
    except ValueError as error:
        raise StepError("expression", f"pull_request: {error}.") from None


def _placed(failure: Failure, run: Run) -> Failure:
    return msgspec.structs.replace(failure, message=values.clean(failure.message), node=run.cursor.node)
