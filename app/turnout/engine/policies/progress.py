"""`progress`: stopping a loop that only comes back to where it has been."""

from turnout import values
from turnout.definition.plan import PlannedNode
from turnout.engine.core.cursor import Novelties
from turnout.engine.core.scope import Scope, build, evaluate, preview
from turnout.engine.core.state import Run, StepError

# They live in the cursor, so their number is bounded.
REMEMBERED = 256


def visit(run: Run, node: PlannedNode, patience: int, scope: Scope) -> None:
    value = build(evaluate(node, "progress.value", scope), "progress.value").data
    mark = values.digest(value)[:16]
    past = run.cursor.novelties.setdefault(node.id, Novelties())
    past.idle = past.idle + 1 if mark in past.marks else 0
    past.marks = [*(one for one in past.marks if one != mark), mark][-REMEMBERED:]
    if past.idle >= patience:
        past.idle = 0  # Whoever handles this may send the loop round again.
        times = "on this visit" if patience == 1 else f"in {patience} visits"
        raise StepError(
            "no_progress",
            f'Node "{node.id}" has seen nothing new {times}. Its value is again {preview(value)}.',
            {"visits": patience},
        )
