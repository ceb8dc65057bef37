"""`agent` nodes: work with a prompt, which may be part of a conversation and can receive messages."""

from turnout.definition.model.spec import AgentNode
from turnout.definition.model.teams import OWN_CONVERSATION
from turnout.definition.plan import PlannedNode
from turnout.engine.core.messages import deliver
from turnout.engine.core.protocols import Scope
from turnout.engine.core.scope import evaluate
from turnout.engine.core.state import Post, Run
from turnout.engine.core.tree import Tree
from turnout.engine.work.kind import QueuedKind
from turnout.errors import Invalid
from turnout.values import Json


class AgentKind(QueuedKind):
    def brief(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope) -> dict[str, Json]:
        name = node.model_as(AgentNode).context.conversation
        brief = {"conversation": _conversation(tree, run, name)} if name else {}
        return {**brief, "prompt": evaluate(node, "prompt", scope, as_text=True)}

    def receive(self, tree: Tree, run: Run, post: Post, sender: str, by: str, key: str) -> int:
        if post.room is not None or post.mentions:
            raise Invalid("invalid_request", "This step is not a team's, so it has no rooms or members.")
        return deliver(tree, run, post, sender, by, key).number


def _conversation(tree: Tree, run: Run, name: str) -> str:
    """Return a conversation's id. Branches and turns share those of the run above, but items do not."""
    if name == OWN_CONVERSATION:
        return f"{run.parent_id}.{run.parent_step}/{run.cursor.branch}"
    while run.cursor.branch is not None and run.graph.enclosing is not None and run.parent_id:
        run = tree.runs[run.parent_id]
    return f"{run.id}/{name}"
