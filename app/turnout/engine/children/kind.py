"""Nodes with children, such as `workflow`, `map` and `parallel`: starting them lazily, and the join."""

from msgspec.structs import replace

from turnout import limits, values
from turnout.definition.model.spec import MapNode, ParallelNode, TeamNode
from turnout.definition.model.teams import starters
from turnout.definition.plan import PlannedNode
from turnout.engine.children import joins, stop
from turnout.engine.children.spawn import spawn, too_deep
from turnout.engine.control import retry
from turnout.engine.core import timers
from turnout.engine.core.cursor import Branch, Fan
from turnout.engine.core.facts import Items, Unsuccessful
from turnout.engine.core.scope import Scope, build, enforce, evaluate, output_scope, preview
from turnout.engine.core.state import Detail, Entry, Run, StepError
from turnout.engine.core.steps import complete_step, fail_step
from turnout.engine.core.tree import Tree
from turnout.engine.kinds import cell, parallel, team
from turnout.engine.policies import budget, workspace
from turnout.values import Value
from turnout.wire import Failure

_CHILDREN_PER_ACTION = 250


def begin(tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
    if failure := too_deep(run):
        raise StepError(failure.code, failure.message)
    if isinstance(node.model, ParallelNode):
        fan = Fan(len(node.bodies), branches={name: Branch() for name in node.bodies})
    elif isinstance(node.model, TeamNode):
        members = {name: Branch() for name in node.bodies}
        fan = Fan(0, branches=members, queued={name: [] for name in starters(node.model)})
    else:
        input = tree.value(run, run.cursor.input)
        items = _items(node, input, scope) if isinstance(node.model, MapNode) else [input]
        tree.items[run.id, started.seq] = items
        fan = Fan(len(items))
    run.cursor.phase = "children"
    run.cursor.fan = fan
    started.detail = values.dumps(
        Detail(children=fan.progress(), commit=run.cursor.commit, input_digest=run.cursor.input_digest)
    )
    tree.schedule(run)


def tend(tree: Tree, run: Run, fan: Fan) -> None:
    """Do the next thing that a step with children needs, if there is one."""
    node, model = run.node, run.node.model
    if fan.starved and not fan.running:
        fan.failure = fan.failure or budget.overspent(tree, run)
    if fan.forks:
        fan.failure = fan.failure or workspace.too_many_forks(fan)
    if fan.closing and fan.running:
        if not fan.halted:
            stop.halt_descendants(tree, run)
            fan.halted = True
        timers.sleep(tree, run)
        return
    if fan.resolved and (fan.failure is not None or (fan.all_ended and node.kind != "cell")):
        _look_again(tree, run, fan)
        return
    if failure := fan.failure or (fan.all_ended and fan.late_failure):
        fail_step(tree, run, _summed_up(failure, fan), Detail(children=fan.progress()))
        return
    if node.kind == "cell":
        cell.tend(tree, run, fan)
        return
    try:
        if fan.starved:
            moved = False
        elif team.is_over(model, fan) if isinstance(model, TeamNode) else fan.all_ended:
            _join(tree, run, node, fan)
            return
        elif isinstance(model, ParallelNode):
            moved = parallel.move(tree, run, node, model, fan)
        elif isinstance(model, TeamNode):
            moved = team.move(tree, run, node, model, fan)
        else:
            moved = _move(tree, run, node, fan)
    except StepError as error:
        fan.failure, moved = error.failure, True
    if moved:
        tree.schedule(run)
    else:
        timers.sleep(tree, run)


def _look_again(tree: Tree, run: Run, fan: Fan) -> None:
    """Reopen the children that have been resolved. They are found in the store, so all must be there."""
    if any(other.parent_id == run.id for other in tree.changed.values()):
        timers.sleep(tree, run, tree.facts.now)
    else:
        retry.reopen_children(tree, run, fan, keep_failures=True)
        tree.schedule(run)


def _summed_up(failure: Failure, fan: Fan) -> Failure:
    message = failure.message
    if failure is fan.late_failure and fan.failed > 1:
        message = f"{fan.failed:,} of {fan.total:,} children did not complete. The first: {message}"
    if fan.doubts > ("turnout runs resolve" in message):
        message += f" Children in doubt: {fan.doubts:,}. `turnout runs in-doubt` lists their steps."
    return replace(failure, message=message)


def _items(node: PlannedNode, input: Value, scope: Scope) -> list[Value]:
    whole = build(evaluate(node, "items", scope), "The list of items") if "items" in node.templates else input
    if not whole.text.startswith("["):
        raise StepError("expression", f"A map's items must be a list, but they are {preview(whole.data)}.")
    items = whole.members()
    if len(items) > limits.MAP_ITEMS:
        raise StepError(
            "limit_exceeded", f"{len(items):,} items are more than a map's limit of {limits.MAP_ITEMS:,}."
        )
    return [Value(str(item, "utf-8")) for item in items]


def _move(tree: Tree, run: Run, node: PlannedNode, fan: Fan) -> bool:
    """Fill the free places: with children that a retry resumes, and then with new ones."""
    step, facts = run.cursor.step, tree.facts
    free = min(
        (node.model.concurrency if isinstance(node.model, MapNode) else 1) - fan.running, _CHILDREN_PER_ACTION
    )
    if free and fan.resume_from is not None:
        found = [tree.runs[id] for id in facts.get(Unsuccessful(run.id, step, fan.resume_from, free))]
        for child in found:
            retry.take_back(tree, run, fan, child)
        fan.resume_from = (found[-1].position or 0) + 1 if len(found) == free else None
        return True
    if count := min(free, fan.total - fan.started):
        first, in_hand = fan.started, tree.items.get((run.id, step))
        for item in (
            in_hand[first : first + count] if in_hand else facts.get(Items(run.id, step, first, count))
        ):
            spawn(tree, run, fan, node.bodies["each"], item)
    return bool(count)


def _join(tree: Tree, run: Run, node: PlannedNode, fan: Fan) -> None:
    scope = output_scope(tree, run, node)
    result = team.result(tree, fan) if node.kind == "team" else joins.result(tree, run, node, fan, scope)
    enforce(node.output_contract, result, "The step's result")
    run.work = None
    detail = Detail(children=fan.progress())
    complete_step(tree, run, node, result, scope, detail, workspace=workspace.after_join(run, fan))
