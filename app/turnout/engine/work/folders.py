"""Where a script runs, and where a relative `repo` starts: the worker's folder, or the caller's.

Whoever may only start a workflow must not be able to move its scripts. So the caller's folder counts only
where the workflow reads `run.cwd`, where a publisher has asked for it, or where the caller could as well
have written the full path.
"""

import posixpath
import re

from turnout.definition.expressions import ExpressionError
from turnout.definition.model.spec import ScriptNode
from turnout.definition.plan import SETTLING, Plan, PlannedNode
from turnout.engine.core.cursor import Folder
from turnout.engine.core.scope import Scope, evaluate, preview
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree
from turnout.values import Json

_NOT_RELATIVE = re.compile(r"[/~-]|[^/]*:")


def script_folder(tree: Tree, node: PlannedNode, model: ScriptNode, scope: Scope) -> str | None:
    """The step's `cwd`, unless that is just as the node has it."""
    cwd = _evaluated_cwd(node, scope) if "cwd" in node.templates else None
    folder = tree.root.cursor.folder
    if folder and folder.entered and folder.path and not model.workspace:
        return _joined(folder.path, cwd or model.cwd or ".")
    return cwd


def repository(tree: Tree, run: Run, node: PlannedNode, scope: Scope, repo: str) -> str:
    """`repo`, as a full path if it is relative to the caller's folder."""
    folder = tree.root.cursor.folder
    if folder is None or _NOT_RELATIVE.match(repo):
        return repo
    full = _joined(folder.path or "/", repo)
    if full == repo or not (folder.entered or _is_callers_choice(node, scope, repo, full)):
        return repo
    if folder.path is None:
        cause = "the run was started from another machine"
    elif folder.entered or run is tree.root:
        return full
    elif _holds(tree.value(tree.root, tree.root.input_seq).data, repo):
        cause = "a child workflow cannot tell whether its parent or the run's caller wrote it"
    else:
        return repo
    raise StepError(
        "workspace", f'The repository "{repo}" is a relative path, and {cause}. Give its full path or a URL.'
    )


def bears_on_run(folder: Folder | None, plan: Plan, input: Json) -> bool:
    """Whether a root run with this input could go otherwise if it were started in another folder."""
    if plan.reads_cwd or (folder and folder.entered):
        return True
    node = plan.top.nodes.get(SETTLING)
    if node is None or "repo" not in node.templates:
        return False
    scope: Scope = {"input": input, "run": {"input": input}}
    try:
        repo = node.templates["repo"].value(scope)
    except ExpressionError:
        return True  # Only the run can tell.
    if not isinstance(repo, str) or _NOT_RELATIVE.match(repo):
        return False
    return _is_callers_choice(node, scope, repo, _joined((folder and folder.path) or "/", repo))


def _joined(folder: str, path: str) -> str:
    if "." in (folder, path):
        return path if folder == "." else folder
    return posixpath.join(folder, path)


def _evaluated_cwd(node: PlannedNode, scope: Scope) -> str:
    cwd = evaluate(node, "cwd", scope)
    if isinstance(cwd, str) and cwd and "\0" not in cwd:
        return cwd
    lacks_folder = cwd is None and "cwd" in node.templates["cwd"].written_keys("run")
    advice = " Only a run from `turnout run` or `turnout mcp` has a run.cwd." if lacks_folder else ""
    raise StepError("expression", f"cwd must give a folder's path, but gave {preview(cwd)}.{advice}")


def _is_callers_choice(node: PlannedNode, scope: Scope, repo: str, full: str) -> bool:
    """Whether an input with `full` in the place of `repo` would be accepted, and would open `full`."""
    input, contract = _replaced(scope["input"], repo, full), node.graph.input_contract
    try:
        opened = node.templates["repo"].value(
            {**scope, "input": input, "run": {**scope["run"], "input": input}}
        )
    except ExpressionError:
        return False
    return opened == full and not (contract and contract.problems(input))


def _replaced(data: Json, old: str, new: str) -> Json:
    if isinstance(data, dict):
        return {key: _replaced(member, old, new) for key, member in data.items()}
    if isinstance(data, list):
        return [_replaced(member, old, new) for member in data]
    return new if data == old else data


def _holds(data: Json, text: str) -> bool:
    return bool(_replaced(data, text, "") != data)
