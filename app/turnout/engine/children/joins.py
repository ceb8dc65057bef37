"""What a fan-out makes of its children's ends: `all`, `settle`, `collect`, `quorum` and `best`."""

from collections.abc import Sequence

from msgspec import Struct

from turnout import limits
from turnout.definition.model.spec import Best, FanOutNode, Quorum
from turnout.definition.plan import PlannedNode
from turnout.engine.core.facts import ValueAt
from turnout.engine.core.protocols import Scope, policies_of
from turnout.engine.core.scope import build, evaluate, holds, preview
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree
from turnout.values import Json, Value, dumps
from turnout.wire import Failure

_UNSUCCESSFUL = ("failed", "cancelled")


class EndedChild(Struct, gc=False):
    """A child as a join sees it. `input` and `output` are JSON text."""

    id: str | None
    status: str
    input: str | None
    output: str | None
    error: Failure | None
    in_doubt: bool


def gives_records(node: PlannedNode) -> bool:
    """Whether the step's result has a record of each child, with its input, and not just its output."""
    join = node.model.join if isinstance(node.model, FanOutNode) else None
    return join == "collect" or isinstance(join, Quorum)


def result(run: Run, children: list[EndedChild], scope: Scope, names: Sequence[str] = ()) -> Value:
    """Join the children into an object with these `names`, or else into a list."""
    node = run.node
    assert isinstance(node.model, FanOutNode)
    join, as_records = node.model.join, gives_records(node)
    if isinstance(join, Best):
        winner = _best(node, children, scope)
        discard(run, [names[at] if names else str(at) for at in range(len(children)) if at != winner])
        return Value(children[winner].output or "null")

    # The parts are joined as text. They are parsed only if the whole could be past a limit.
    parts = [_record(child) if as_records else child.output or "null" for child in children]
    if names:
        text = "{" + ",".join(f"{dumps(name)}:{part}" for name, part in zip(names, parts, strict=True)) + "}"
    else:
        text = f"[{','.join(parts)}]"
    if isinstance(join, Quorum):
        text = f'{{"outcome":"{_vote(node, join, children, scope)}","results":{text}}}'
    deepest = max((part.count("[") + part.count("{") for part in parts), default=0)
    if deepest >= limits.JSON_DEPTH - 1 or len(text.encode()) > limits.BUILT_VALUE_BYTES:
        return build(Value(text).data, "The children's joined output")
    return Value(text)


def discard(run: Run, child_keys: list[str]) -> None:
    """Tell the policies that the step will not use what these children did."""
    for policy in policies_of(run.node):
        policy.on_discard(run, child_keys)


def _vote(node: PlannedNode, join: Quorum, children: list[EndedChild], scope: Scope) -> str:
    """Return "met" or "not_met". If failed children could have made the quorum, fail the step instead."""
    ayes = sum(
        join.when is None or holds(node, "join.when", {**scope, "output": Value(child.output).data})
        for child in children
        if child.output is not None
    )
    if ayes >= join.quorum:
        return "met"
    silent = sum(child.status in _UNSUCCESSFUL for child in children)
    if ayes + silent >= join.quorum:
        reason = f"{ayes} of the {join.quorum} needed said yes, and {silent} that failed could have"
        raise _undecided(reason, children)
    return "not_met"


def _best(node: PlannedNode, children: list[EndedChild], scope: Scope) -> int:
    def score(index: int) -> float:
        given = evaluate(node, "join.best", {**scope, "output": Value(children[index].output or "null").data})
        if isinstance(given, bool) or not isinstance(given, int | float):
            raise StepError("expression", f"join.best must give a number, but gave {preview(given)}.")
        return given

    completed = [index for index, child in enumerate(children) if child.output is not None]
    if not completed:
        raise _undecided("No child completed, so none is the best", children)
    return max(completed, key=score)


def _undecided(reason: str, children: list[EndedChild]) -> StepError:
    """Word the failure of a join, with the first child that did not complete as its cause."""
    first = next((child for child in children if child.status in _UNSUCCESSFUL), None)
    if first is None:
        return StepError("child_failed", f"{reason}.")
    cause = first.error.message if first.error else "It was cancelled."
    details = {"run_id": first.id, "error": summary(first.error)}
    return StepError("child_failed", f"{reason}. The first: {cause}", details)


def load_texts(
    tree: Tree, children: Sequence[tuple[str | None, int, int | None]], with_inputs: bool
) -> list[tuple[str | None, ...]]:
    """Return the input and the output of each child, given its id and the seq of each. May load."""
    pairs = [
        (ValueAt(id, input) if id and with_inputs else None, ValueAt(id, output) if id and output else None)
        for id, input, output in children
    ]
    tree.facts.prefetch([need for pair in pairs for need in pair if need])
    return [tuple(tree.facts.get(need).text if need else None for need in pair) for pair in pairs]


def _record(child: EndedChild) -> str:
    doubt = ',"in_doubt":true' if child.in_doubt and child.output is None else ""
    return (
        f'{{"run_id":{dumps(child.id)},"input":{child.input or "null"},"status":"{child.status}",'
        f'"output":{child.output or "null"},"error":{dumps(summary(child.error))}{doubt}}}'
    )


def summary(error: Failure | None) -> Json:
    return {"code": error.code, "message": error.message, "node": error.node} if error else None
