"""Nodes with children, `workflow` and `map`: starting them lazily, and completing at the join."""

from turnout import limits, values
from turnout.definition.models import MapNode
from turnout.definition.plan import PlannedNode
from turnout.engine import cancelling, joins, retrying
from turnout.engine.facts import Items, Unsuccessful
from turnout.engine.scope import Scope, add_step, build, enforce, evaluate, gather, preview
from turnout.engine.state import Cursor, Detail, Entry, Fan, Run, StepError
from turnout.engine.steps import complete_step, fail_step, open_run
from turnout.engine.tree import Tree
from turnout.values import Value

_CHILDREN_PER_ACTION = 250


def begin(tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
    if len(run.ancestors or ()) >= limits.CHILD_LEVELS:
        raise StepError(
            "limit_exceeded", f"Children nest deeper than the limit of {limits.CHILD_LEVELS} levels."
        )
    input = tree.value(run, run.cursor.input)
    items = _items(node, input, scope) if isinstance(node.model, MapNode) else [input]
    tree.items[run.id, started.seq] = items
    run.cursor.phase = "children"
    run.cursor.fan = Fan(len(items))
    started.detail = values.dumps(Detail(children=run.cursor.fan.progress()))
    tree.schedule(run)


def tend(tree: Tree, run: Run, fan: Fan) -> None:
    """Do the next thing that a step with children needs, if there is one."""
    node = run.node
    free = min(
        (node.model.concurrency if isinstance(node.model, MapNode) else 1) - fan.running, _CHILDREN_PER_ACTION
    )
    if fan.failure is not None:
        cancelling.stop_descendants(tree, run)
        fail_step(tree, run, fan.failure, Detail(children=fan.progress()))
    elif fan.completed + fan.failed == fan.total:
        _join(tree, run, node, fan)
    elif free and fan.resume_from is not None:
        _resume(tree, run, fan, fan.resume_from, free)
    elif free and fan.started < fan.total:
        _start(tree, run, node, fan, min(free, fan.total - fan.started))


def _items(node: PlannedNode, input: Value, scope: Scope) -> list[Value]:
    items = evaluate(node, "items", scope) if "items" in node.templates else input.data
    if not isinstance(items, list):
        raise StepError("expression", f"A map's items must be a list, but they are {preview(items)}.")
    if len(items) > limits.MAP_ITEMS:
        raise StepError(
            "limit_exceeded", f"{len(items):,} items are more than a map's limit of {limits.MAP_ITEMS:,}."
        )
    if "items" in node.templates:
        build(items, "The list of items")
    return [Value(values.dumps(item)) for item in items]


def _start(tree: Tree, run: Run, node: PlannedNode, fan: Fan, count: int) -> None:
    step, facts, body = run.cursor.step, tree.facts, node.body
    assert body is not None
    in_hand = tree.items.get((run.id, step))
    items = (
        in_hand[fan.started : fan.started + count]
        if in_hand
        else facts.get(Items(run.id, step, fan.started, count))
    )
    ancestors = [*(run.ancestors or ()), run.id]
    for item in items:
        child = Run(
            # A tree's ids end alike, so that a process can keep one tree's commands in one line.
            facts.new_id()[:-1] + run.root_id[-1],
            run.root_id,
            body,
            Cursor(body.first, 0, "start" if body.input_contract else "enter"),
            "running",
            run.priority,
            0,
            facts.now,
            parent_id=run.id,
            parent_step=step,
            position=fan.started,
            ancestors=ancestors,
        )
        open_run(tree, child, item)
        fan.started += 1
        fan.running += 1
    tree.schedule(run)


def _resume(tree: Tree, run: Run, fan: Fan, start: int, count: int) -> None:
    found = [tree.runs[id] for id in tree.facts.get(Unsuccessful(run.id, run.cursor.step, start, count))]
    for child in found:
        retrying.reopen(tree, child)
    fan.running += len(found)
    fan.resume_from = (found[-1].position or 0) + 1 if len(found) == count else None
    tree.schedule(run)


def _join(tree: Tree, run: Run, node: PlannedNode, fan: Fan) -> None:
    scope = gather(tree, run, node, run.cursor.input) if "output" in node.templates else {}
    add_step(scope, run)
    detail = Detail(children=fan.progress())
    try:
        result = joins.result(tree, run, node)
        enforce(node.output_contract, result, "The step's result")
    except StepError as error:
        fail_step(tree, run, error.failure, detail)
    else:
        complete_step(tree, run, node, result, scope, detail)
