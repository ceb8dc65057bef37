"""Queues that an expression names, and so are known only when their step begins."""

from turnout.definition.model.lanes import QUEUE_CHARS, is_queue_name
from turnout.definition.plan import PlannedNode
from turnout.engine.core import timers
from turnout.engine.core.facts import LaneOpen
from turnout.engine.core.scope import Scope, evaluate, preview
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree

_ASK_AGAIN_SECONDS = 0.05


def queue_name(node: PlannedNode, field: str, scope: Scope) -> str:
    """Evaluate a `queue` field. A whole number will do, as ids often are."""
    value = evaluate(node, field, scope)
    name = str(value) if type(value) is int else value
    if not (isinstance(name, str) and name.isprintable() and is_queue_name(name)):
        raise StepError(
            "expression",
            f"{field} gave {preview(value)}, which cannot be a queue's name. "
            f'That is one line of at most {QUEUE_CHARS} characters, with letters or digits, and no "/".',
        )
    return name


def awaits_lane(tree: Tree, run: Run) -> bool:
    """Have the step's lane made, if it is new. If this transaction cannot, the run sleeps for a moment."""
    assert run.node.work is not None
    if tree.facts.get(LaneOpen(run.id, run.node.work.lane)):
        return False
    timers.sleep(tree, run, tree.facts.now + _ASK_AGAIN_SECONDS)
    return True
