"""What a step's expressions can see, and their evaluation."""

from datetime import UTC, datetime

from turnout import values
from turnout.definition.contracts import Contract
from turnout.definition.expressions import ExpressionError
from turnout.definition.plan import PlannedNode
from turnout.engine.core.cursor import Workspace
from turnout.engine.core.facts import ValueAt
from turnout.engine.core.state import Run, StepError, step_id
from turnout.engine.core.tree import Tree
from turnout.errors import TurnoutError
from turnout.values import Json, Value

Scope = dict[str, Json]

_NO_FOLDER = (
    "run.cwd is missing, as the run was started from another machine than the server's. "
    "Name a folder that the workers have."
)


def gather(tree: Tree, run: Run, node: PlannedNode, input_seq: int) -> Scope:
    """Load just the values that the node's expressions name."""
    reads = node.reads
    if not reads.names:
        return {}
    chain = enclosing(tree, run)
    outer = chain[-1]

    named = {}
    if "input" in reads.names:
        named["input"] = ValueAt(run.id, input_seq)
    if "parent" in reads.names and len(chain) > 1:
        named["parent"] = ValueAt(chain[1].id, chain[1].cursor.input)
    workspace = run.cursor.workspace
    if "workspace" in reads.names and workspace and workspace.changes:
        named["workspace"] = ValueAt(*workspace.changes)
    run_input = [ValueAt(outer.id, outer.input_seq)] if reads.run_input else []
    outputs = {
        id: ValueAt(chain[level].id, seq)
        for id, level in reads.outputs.items()
        if (seq := chain[level].cursor.outputs.get(id))
    }
    facts = tree.facts
    root, folder = tree.root, tree.root.cursor.folder
    root_input = [ValueAt(root.id, root.input_seq)] if reads.root_input and folder else []
    facts.require([*named.values(), *run_input, *root_input, *outputs.values()])

    scope: Scope = {name: facts.get(need).data for name, need in named.items()}
    scope["nodes"] = {id: facts.get(need).data for id, need in outputs.items()}
    scope["index"] = run.position
    if workspace and "workspace" in named:
        scope["workspace"] = workspace_names(workspace, facts.get(named["workspace"]))
    if "run" in reads.names:
        scope["run"] = {
            "id": outer.id,
            "input": facts.get(run_input[0]).data if run_input else None,
            "created_at": _written(outer.created_at),
            "scheduled_for": _written(outer.cursor.scheduled_for),
        }
        if folder is None or folder.path is not None:
            scope["run"]["cwd"] = folder and folder.path
    return scope


def workspace_names(own: Workspace, changes: Value) -> Json:
    return {"repo": own.repo, "base": own.base, "branch": own.branch, "commit": own.commit, **changes.data}


def enclosing(tree: Tree, run: Run) -> list[Run]:
    """The run, and those that it is an inline body of, nearest first."""
    chain = [run]
    while chain[-1].graph.enclosing is not None and (parent_id := chain[-1].parent_id):
        chain.append(tree.runs[parent_id])
    return chain


def output_scope(tree: Tree, run: Run, node: PlannedNode) -> Scope:
    """For the expressions that are evaluated when the step ends, if it has any."""
    if not node.evaluates_at_end:
        return {}
    scope = gather(tree, run, node, run.cursor.input)
    add_step(scope, run)
    return scope


def add_step(scope: Scope, run: Run) -> None:
    cursor = run.cursor
    scope["step"] = {"id": step_id(run.id, cursor.step), "visit": cursor.visits.get(cursor.node)}


def evaluate(node: PlannedNode, field: str, scope: Scope, *, as_text: bool = False) -> Json:
    template = node.templates[field]
    try:
        return template.text(scope) if as_text else template.value(scope)
    except ExpressionError as error:
        cause = _NO_FOLDER if str(error).startswith("run.cwd is missing") else error
        raise StepError("expression", f"{field}: {cause}") from None


def holds(node: PlannedNode, field: str, scope: Scope) -> bool:
    verdict = evaluate(node, field, scope)
    if not isinstance(verdict, bool):
        raise StepError("expression", f"{field} must give true or false, but gave {preview(verdict)}.")
    return verdict


def build(data: Json, what: str) -> Value:
    try:
        return values.built(data, what)
    except TurnoutError as error:
        raise StepError(
            error.code if error.code == "limit_exceeded" else "expression", error.message
        ) from None


def enforce(contract: Contract | None, value: Value, what: str) -> None:
    if contract is not None and (problems := contract.problems(value.data)):
        raise StepError(
            "contract",
            f"{what} breaks its contract: " + "; ".join(map(str, problems)),
            [{"path": problem.path, "message": problem.message} for problem in problems],
        )


def preview(data: Json) -> str:
    text = values.dumps(data)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _written(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat()
