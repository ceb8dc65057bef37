"""`script` nodes: the environment and the folder in which a command runs.

Whoever may only start a workflow must not be able to move its scripts. So the caller's folder counts only
where the workflow reads `run.cwd`, or where a publisher has asked for it.
"""

from turnout.definition.model.spec import ScriptNode
from turnout.definition.plan import PlannedNode
from turnout.engine.core.protocols import Scope
from turnout.engine.core.scope import evaluate, preview
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree
from turnout.engine.work.kind import QueuedKind
from turnout.values import Json


class ScriptKind(QueuedKind):
    def brief(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope) -> dict[str, Json]:
        """Add the script's `env`, and its `cwd` if that differs from what the node says."""
        script, folder = node.model_as(ScriptNode), tree.root.cursor.folder
        brief = super().brief(tree, run, node, scope)
        if script.env and not node.worker_evaluates:
            brief["env"] = {name: evaluate(node, f"env.{name}", scope, as_text=True) for name in script.env}
        if "cwd" in node.templates:
            brief["cwd"] = _evaluate_cwd(node, scope)
        if folder and folder.entered and folder.path and not script.workspace:
            brief["cwd"] = folder.resolve(brief.get("cwd") or script.cwd or ".")
        return brief


def _evaluate_cwd(node: PlannedNode, scope: Scope) -> str:
    cwd = evaluate(node, "cwd", scope)
    if isinstance(cwd, str) and cwd and "\0" not in cwd:
        return cwd
    lacks_folder = cwd is None and "cwd" in node.templates["cwd"].written_keys("run")
    advice = " Only a run from `turnout run` or `turnout mcp` has a run.cwd." if lacks_folder else ""
    raise StepError("expression", f"cwd must give a folder's path, but gave {preview(cwd)}.{advice}")
