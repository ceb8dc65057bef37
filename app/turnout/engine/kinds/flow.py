"""Nodes that the engine finishes by itself: transform, condition and exit."""

from turnout import values
from turnout.definition.model.spec import ConditionNode
from turnout.definition.plan import PlannedNode
from turnout.engine.core.scope import Scope, enforce, evaluate, holds
from turnout.engine.core.state import Entry, Run, StepError
from turnout.engine.core.steps import complete_step
from turnout.engine.core.tree import Tree
from turnout.values import Json


def begin(tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
    if "fail" in node.templates:
        raise StepError("exit", evaluate(node, "fail", scope, as_text=True))
    input = tree.value(run, run.cursor.input)
    enforce(node.output_contract, input, "The step's result")
    chosen = _choose(node, node.model, input.data, scope) if isinstance(node.model, ConditionNode) else None
    complete_step(tree, run, node, None, scope, chosen=chosen)


def _choose(node: PlannedNode, condition: ConditionNode, input: Json, scope: Scope) -> str | None:
    for index, case in enumerate(condition.cases):
        if case.when is not None:
            if holds(node, f"cases.{index}.when", scope):
                return case.next
        elif values.equal(_follow(input, case.path or ""), case.equals):
            return case.next
    return None


def _follow(value: Json, path: str) -> Json:
    for key in path.split(".") if path else ():
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and len(key) < 10 and int(key) < len(value):
            value = value[int(key)]
        else:
            raise StepError("expression", f'The input has no "{key}" on the path "{path}".')
    return value
