"""What a step makes of its children's endings."""

from turnout import limits, values
from turnout.definition.models import MapNode
from turnout.definition.plan import PlannedNode
from turnout.engine.facts import ChildrenOf, EndedChild, ValueAt
from turnout.engine.scope import build
from turnout.engine.state import Run
from turnout.engine.tree import Tree
from turnout.values import Json, Value
from turnout.wire import Failure


def tolerates_failure(node: PlannedNode) -> bool:
    return isinstance(node.model, MapNode) and node.model.join == "collect"


def waits_for(parent: Run, child: Run) -> bool:
    cursor = parent.cursor
    return parent.ended_at is None and cursor.step == child.parent_step and cursor.error is None


def count_in(tree: Tree, parent: Run, child: Run) -> None:
    """Tell a parent that its child has ended."""
    fan = parent.cursor.fan
    if fan is None or not waits_for(parent, child):
        return
    fan.running -= 1
    if child.output_seq is not None:
        fan.completed += 1
        fan.output_size += len(tree.value(child, child.output_seq).text)
    else:
        fan.failed += 1
        if fan.failure is None and not tolerates_failure(parent.node):
            fan.failure = _child_failure(parent.node, child)
    if fan.failure is None and fan.output_size > limits.BUILT_VALUE_BYTES:
        too_large = values.refuse_size("The children's joined output", limits.BUILT_VALUE_BYTES)
        fan.failure = Failure(too_large.code, too_large.message)
    tree.schedule(parent)


def result(tree: Tree, run: Run, node: PlannedNode) -> Value:
    collects = tolerates_failure(node)
    children = _children(tree, run, with_inputs=collects)
    parts = [_record(child) if collects else child.output or "null" for child in children]
    if not isinstance(node.model, MapNode):
        return Value(parts[0])
    joined = Value(f"[{','.join(parts)}]")
    # The parts are joined as text. They are parsed only if the whole could be past a limit.
    deepest = max((part.count("[") + part.count("{") for part in parts), default=0)
    if deepest >= limits.JSON_DEPTH or len(joined.text.encode()) > limits.BUILT_VALUE_BYTES:
        return build(joined.data, "The children's joined output")
    return joined


def _children(tree: Tree, run: Run, with_inputs: bool) -> list[EndedChild]:
    """Children in hand may have ended since they were stored, so they come before the stored ones."""
    step, facts = run.cursor.step, tree.facts
    in_hand = [
        child for child in tree.runs.values() if child.parent_step == step and child.parent_id == run.id
    ]
    inputs = {child.id: ValueAt(child.id, child.input_seq) for child in in_hand if with_inputs}
    outputs = {child.id: ValueAt(child.id, child.output_seq) for child in in_hand if child.output_seq}
    stored = [] if (run.id, step) in tree.items else [ChildrenOf(run.id, step, with_inputs)]
    facts.require([*stored, *inputs.values(), *outputs.values()])

    children = dict(facts.get(stored[0])) if stored else {}
    for child in in_hand:
        input = facts.get(inputs[child.id]).text if with_inputs else None
        output = facts.get(outputs[child.id]).text if child.output_seq else None
        children[child.position or 0] = EndedChild(child.id, child.status, input, output, child.error)
    return [children[position] for position in sorted(children)]


def _record(child: EndedChild) -> str:
    return (
        f'{{"run_id":"{child.id}","input":{child.input},"status":"{child.status}",'
        f'"output":{child.output or "null"},"error":{values.dumps(_summary(child.error))}}}'
    )


def _child_failure(node: PlannedNode, child: Run) -> Failure:
    which = (
        f"Item {child.position}" if isinstance(node.model, MapNode) else f'Workflow "{child.graph.plan.name}"'
    )
    what = f"failed at {child.error.node}: {child.error.message}" if child.error else "was cancelled."
    details = {"run_id": child.id, "index": child.position, "error": _summary(child.error)}
    return Failure("child_failed", f"{which} {what}", None, details)


def _summary(error: Failure | None) -> Json:
    return {"code": error.code, "message": error.message, "node": error.node} if error else None
