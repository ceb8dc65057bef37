"""`progress`: stopping a loop that only comes back to where it has been."""

from msgspec import Struct

from turnout import values
from turnout.definition.plan import PlannedNode
from turnout.engine.core.cursor import State
from turnout.engine.core.history import Entry
from turnout.engine.core.protocols import Policy, Scope
from turnout.engine.core.scope import build, evaluate, preview
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree

# They live in the cursor, so their number is bounded.
REMEMBERED = 256


class Marks(Struct):
    marks: list[str] = []  # digests of the values that a node has seen, the latest last
    idle: int = 0  # the latest visits that brought nothing new


class Visits(State, tag="progress"):
    outlives_step = True
    by_node: dict[str, Marks] = {}


class ProgressPolicy(Policy):
    def applies_to(self, node: PlannedNode) -> bool:
        return node.model.progress is not None

    def on_input(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
        assert node.model.progress is not None
        patience = node.model.progress.patience
        value = build(evaluate(node, "progress.value", scope), "progress.value").data
        mark = values.digest(value)[:16]
        past = run.cursor.ensure(Visits).by_node.setdefault(node.id, Marks())
        past.idle = past.idle + 1 if mark in past.marks else 0
        past.marks = [*(one for one in past.marks if one != mark), mark][-REMEMBERED:]
        if past.idle >= patience:
            past.idle = 0  # Whoever handles this may send the loop round again.
            times = "on this visit" if patience == 1 else f"in {patience} visits"
            message = f'Node "{node.id}" has seen nothing new {times}. Its value is again {preview(value)}.'
            raise StepError("no_progress", message, {"visits": patience})
