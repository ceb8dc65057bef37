"""What a step makes of its children's endings: `all`, `settle`, `collect`, `quorum` and `best`."""

from turnout import limits
from turnout.definition.model.spec import Best, FanOutNode, Quorum
from turnout.definition.plan import PlannedNode
from turnout.engine.children.counts import summary
from turnout.engine.core.cursor import Fan
from turnout.engine.core.facts import ChildrenOf, EndedChild, ValueAt
from turnout.engine.core.scope import Scope, build, evaluate, holds, preview
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree
from turnout.values import Value, dumps

_UNSUCCESSFUL = ("failed", "cancelled")


def result(tree: Tree, run: Run, node: PlannedNode, fan: Fan, scope: Scope) -> Value:
    join = node.model.join if isinstance(node.model, FanOutNode) else None
    as_records = join == "collect" or isinstance(join, Quorum)
    children = _branches(tree, fan, as_records) if fan.branches else _items(tree, run, as_records)
    if join is None:
        return Value(children[0].output or "null")
    if isinstance(join, Best):
        winner = _best(node, children, scope)
        key = list(fan.branches)[winner] if fan.branches else str(winner)
        fan.forks = {key: fan.forks[key]} if key in fan.forks else {}
        return Value(children[winner].output or "null")

    # The parts are joined as text. They are parsed only if the whole could be past a limit.
    parts = [_record(child) if as_records else child.output or "null" for child in children]
    if fan.branches:
        text = (
            "{"
            + ",".join(f"{dumps(name)}:{part}" for name, part in zip(fan.branches, parts, strict=True))
            + "}"
        )
    else:
        text = f"[{','.join(parts)}]"
    if isinstance(join, Quorum):
        text = f'{{"outcome":"{_vote(node, join, children, scope)}","results":{text}}}'
    deepest = max((part.count("[") + part.count("{") for part in parts), default=0)
    if deepest >= limits.JSON_DEPTH - 1 or len(text.encode()) > limits.BUILT_VALUE_BYTES:
        return build(Value(text).data, "The children's joined output")
    return Value(text)


def _vote(node: PlannedNode, join: Quorum, children: list[EndedChild], scope: Scope) -> str:
    """A child that failed is not a no: if such children could have made the quorum, nothing is decided."""
    ayes = sum(
        join.when is None or holds(node, "join.when", {**scope, "output": Value(child.output).data})
        for child in children
        if child.output is not None
    )
    if ayes >= join.quorum:
        return "met"
    silent = [child for child in children if child.status in _UNSUCCESSFUL]
    if ayes + len(silent) >= join.quorum:
        raise _undecided(
            f"{ayes} of the {join.quorum} needed said yes, and {len(silent)} that failed could have", silent
        )
    return "not_met"


def _best(node: PlannedNode, children: list[EndedChild], scope: Scope) -> int:
    def score(index: int) -> float:
        given = evaluate(node, "join.best", {**scope, "output": Value(children[index].output or "null").data})
        if isinstance(given, bool) or not isinstance(given, int | float):
            raise StepError("expression", f"join.best must give a number, but gave {preview(given)}.")
        return given

    best = max(
        (index for index, child in enumerate(children) if child.output is not None), key=score, default=None
    )
    if best is None:
        raise _undecided(
            "No child completed, so none is the best", [c for c in children if c.status in _UNSUCCESSFUL]
        )
    return best


def _undecided(reason: str, failed: list[EndedChild]) -> StepError:
    if not failed:
        return StepError("child_failed", f"{reason}.")
    first = failed[0]
    cause = first.error.message if first.error else "It was cancelled."
    return StepError(
        "child_failed", f"{reason}. The first: {cause}", {"run_id": first.id, "error": summary(first.error)}
    )


def _items(tree: Tree, run: Run, with_inputs: bool) -> list[EndedChild]:
    """Children in hand may have ended since they were stored, so they come before the stored ones."""
    step, facts = run.cursor.step, tree.facts
    in_hand = [
        child for child in tree.runs.values() if child.parent_step == step and child.parent_id == run.id
    ]
    stored = [] if (run.id, step) in tree.items else [ChildrenOf(run.id, step, with_inputs)]
    texts = _texts(tree, [(child.id, child.input_seq, child.output_seq) for child in in_hand], with_inputs)
    children = facts.get(stored[0]) if stored else {}
    for child, (input, output) in zip(in_hand, texts, strict=True):
        ended = EndedChild(child.id, child.status, input, output, child.error, child.cursor.in_doubt)
        children[child.position or 0] = ended
    return [children[position] for position in sorted(children)]


def _branches(tree: Tree, fan: Fan, with_inputs: bool) -> list[EndedChild]:
    branches = fan.branches.values()
    texts = _texts(
        tree, [(branch.run_id, branch.input_seq, branch.output_seq) for branch in branches], with_inputs
    )
    return [
        EndedChild(
            branch.run_id,
            "cancelled" if branch.cancelled else branch.status,
            input,
            output,
            branch.error,
            branch.in_doubt,
        )
        for branch, (input, output) in zip(branches, texts, strict=True)
    ]


def _texts(
    tree: Tree, children: list[tuple[str | None, int, int | None]], with_inputs: bool
) -> list[tuple[str | None, ...]]:
    """The input and the output of each child, given its id and the seq of each."""
    pairs = [
        (ValueAt(id, input) if id and with_inputs else None, ValueAt(id, output) if id and output else None)
        for id, input, output in children
    ]
    tree.facts.require([need for pair in pairs for need in pair if need])
    return [tuple(tree.facts.get(need).text if need else None for need in pair) for pair in pairs]


def _record(child: EndedChild) -> str:
    doubt = ',"in_doubt":true' if child.in_doubt and child.output is None else ""
    return (
        f'{{"run_id":{dumps(child.id)},"input":{child.input or "null"},"status":"{child.status}",'
        f'"output":{child.output or "null"},"error":{dumps(summary(child.error))}{doubt}}}'
    )
