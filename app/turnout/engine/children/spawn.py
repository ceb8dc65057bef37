"""The one way in which a step starts a child run."""

from collections.abc import Iterable

from turnout import limits
from turnout.definition.model.spec import FanOutNode
from turnout.definition.plan import PlannedGraph
from turnout.engine.core import timers
from turnout.engine.core.cursor import Cursor, Fan, Fork
from turnout.engine.core.state import Run, step_id
from turnout.engine.core.steps import open_run
from turnout.engine.core.tree import Tree
from turnout.engine.policies import workspace
from turnout.values import Value
from turnout.wire import Failure


def too_deep(run: Run) -> Failure | None:
    if len(run.ancestors or ()) < limits.CHILD_LEVELS:
        return None
    return Failure("limit_exceeded", f"Children nest deeper than the limit of {limits.CHILD_LEVELS} levels.")


def spawn(
    tree: Tree,
    run: Run,
    fan: Fan,
    body: PlannedGraph,
    input: Value,
    branch: str | None = None,
    forks: Iterable[Fork] = (),
) -> Run:
    """In a workspace, the child builds on `forks`, if there are any."""
    cursor, model = run.cursor, run.node.model
    start = Cursor(body.first, 0, "start" if body.input_contract else "enter", branch=branch)
    start.distinct_step, start.distinct_child, start.budgeted = (
        cursor.distinct_step,
        cursor.distinct_child,
        cursor.budgeted,
    )
    if cursor.workspace is not None:
        start.workspace = workspace.hand_down(run, body, branch or str(fan.started), forks)
    if isinstance(model, FanOutNode) and model.distinct_workers:
        start.distinct_step, start.distinct_child = step_id(run.id, cursor.step), branch or str(fan.started)
    child = Run(
        # A tree's ids end alike, so that a process can keep one tree's commands in one line.
        tree.facts.new_id()[:-1] + run.root_id[-1],
        run.root_id,
        body,
        start,
        "running",
        run.priority,
        0,
        tree.facts.now,
        parent_id=run.id,
        parent_step=cursor.step,
        position=fan.started,
        ancestors=[*(run.ancestors or ()), run.id],
    )
    timers.start_run_clock(child, tree.facts.now)
    open_run(tree, child, input)
    fan.started += 1
    fan.running += 1
    return child
