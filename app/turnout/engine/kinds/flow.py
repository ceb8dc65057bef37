"""The kinds that the engine finishes by itself: `transform`, `condition` and `exit`."""

from turnout import values
from turnout.definition.model.spec import ConditionNode
from turnout.definition.plan import PlannedNode
from turnout.engine.core.history import Entry
from turnout.engine.core.protocols import Kind, Scope
from turnout.engine.core.scope import enforce, evaluate, holds
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.steps import complete_step
from turnout.engine.core.tree import Tree
from turnout.values import Json, Value


class TransformKind(Kind):
    """Passes on its input. The node's `input` and `output` expressions do the transforming."""

    def begin(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
        input = tree.value(run, run.cursor.input)
        enforce(node.output_contract, input, "The step's result")
        complete_step(tree, run, node, None, scope, chosen=self.choose_next(node, input, scope))

    def choose_next(self, node: PlannedNode, input: Value, scope: Scope) -> str | None:
        return None


class ExitKind(TransformKind):
    def begin(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
        if "fail" in node.templates:
            raise StepError("exit", evaluate(node, "fail", scope, as_text=True))
        super().begin(tree, run, node, scope, started)


class ConditionKind(TransformKind):
    def choose_next(self, node: PlannedNode, input: Value, scope: Scope) -> str | None:
        for index, case in enumerate(node.model_as(ConditionNode).cases):
            if case.when is not None:
                if holds(node, f"cases.{index}.when", scope):
                    return case.next
            elif values.equal(_at_path(input.data, case.path or ""), case.equals):
                return case.next
        return None


def _at_path(value: Json, path: str) -> Json:
    for key in path.split(".") if path else ():
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and len(key) < 10 and int(key) < len(value):
            value = value[int(key)]
        else:
            raise StepError("expression", f'The input has no "{key}" on the path "{path}".')
    return value
