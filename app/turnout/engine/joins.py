"""What a step makes of its children's endings."""

from turnout import limits, values
from turnout.definition.models import MapNode
from turnout.definition.plan import PlannedNode
from turnout.engine.facts import ChildrenOf, EndedChild, ValueAt
from turnout.engine.scope import build
from turnout.engine.state import Run
from turnout.engine.tree import Tree
from turnout.values import Value


def tolerates_failure(node: PlannedNode) -> bool:
    return isinstance(node.model, MapNode) and node.model.join == "collect"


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
    in_hand = [child for child in tree.runs.values() if child.parent_step == step and child.parent_id == run.id]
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
    error = child.error and {"code": child.error.code, "message": child.error.message, "node": child.error.node}
    return (
        f'{{"run_id":"{child.id}","input":{child.input},"status":"{child.status}",'
        f'"output":{child.output or "null"},"error":{values.dumps(error)}}}'
    )
