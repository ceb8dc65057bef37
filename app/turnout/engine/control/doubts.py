"""Steps in doubt: unsafe code that was cut short, so that nobody knows whether it had its effect.

Such a step ends its run, unless the author routes it. Nothing repeats it until an operator has resolved it.
"""

from collections.abc import Sequence

from turnout.engine.children.counts import is_current, waits_for
from turnout.engine.core.facts import Doubts, StillStopping
from turnout.engine.core.scope import build, enforce, evaluate, output_scope
from turnout.engine.core.state import Detail, Run, StepError, step_id
from turnout.engine.core.tree import Tree
from turnout.engine.work.attempts import is_safe_to_repeat
from turnout.errors import Conflict, Invalid, Problem
from turnout.values import Value
from turnout.wire import Resolved

_STEPS_NAMED = 20


def check(tree: Tree, run: Run, step: int, how: Resolved, output: Value) -> None:
    """Refuse to resolve a step that is not in doubt, or with a result that the step could not give."""
    if run.ended_at is None or not run.cursor.doubt or run.cursor.step != step:
        message = f"Step {step_id(run.id, step)} is not in doubt. It may have been resolved already."
        raise Conflict("not_in_doubt", message)
    _require_stopped(tree)
    if how == "done":
        try:
            _try_result(tree, run, output)
        except StepError as error:
            raise Invalid(
                "contract", f"The step cannot go on with this output. {error.failure.message}"
            ) from None


def _try_result(tree: Tree, run: Run, output: Value) -> None:
    """A step that failed on its given result would be an ordinary failure, which a retry repeats."""
    node = run.node
    enforce(node.output_contract, output, "It")
    scope = {**output_scope(tree, run, node), "output": output.data}
    if "output" in node.templates:
        output = build(evaluate(node, "output", scope), "The step's output")
    if node.model.next is None:
        enforce(run.graph.output_contract, output, "As the workflow's output, it")


def settle(tree: Tree, run: Run, how: Resolved, by: str, output: Value | None = None) -> None:
    """Record what the operator has said, and take the doubt off the steps above."""
    cursor = run.cursor
    entry = tree.record(run, "step.resolved", Detail(by=by, resolved=how))
    cursor.doubt = tree.doubts[run.id] = False
    cursor.goes_on = how != "dismissed"
    if how == "done" and output is not None:
        cursor.given, cursor.cache_key = tree.keep(entry, output), None
    ended, waiting = path_above(tree, run)
    for child, parent in zip(ended, [*ended[1:], waiting], strict=True):
        if parent is not None and (fan := parent.cursor.fan):
            tree.changed[parent.id] = parent
            fan.dismissed |= how == "dismissed" and parent is not waiting
            if not child.cursor.in_doubt:
                fan.doubts = max(fan.doubts - 1, 0)
                if child.cursor.branch is not None:
                    fan.branches[child.cursor.branch].in_doubt = False


def path_above(tree: Tree, run: Run) -> tuple[list[Run], Run | None]:
    """The run and the ancestors that ended with it, nearest first; and the next one, if that still waits."""
    ended = [run]
    while run.parent_id is not None:
        parent = tree.runs[run.parent_id]
        fan = parent.cursor.fan
        if fan is None or parent.status == "completed" or not is_current(parent, run):
            break
        if parent.node.kind == "cell" and run.position not in fan.open_calls():
            break
        if parent.ended_at is None:
            return ended, parent if waits_for(parent, run) else None
        ended.append(run := parent)
    return ended, None


def clear_for_retry(tree: Tree, by: str, repeat: bool) -> None:
    """Refuse a retry that would repeat steps in doubt, unless `repeat` says that they are to be repeated."""
    met = [run for run in _in_doubt(tree) if path_above(tree, run)[0][-1] is tree.root]
    if met and not repeat:
        raise _refusal("A retry", met)
    for run in met:
        settle(tree, run, "repeat", by)


def check_fork(tree: Tree, run: Run, step: int) -> None:
    """Refuse to fork the run from this step, if it or a later one is in doubt or has such a step below it."""

    def is_redone(other: Run) -> bool:
        below = other
        while below.parent_id not in (None, run.id):
            below = tree.runs[below.parent_id or ""]
        return other is run or (below.parent_id == run.id and (below.parent_step or 0) >= step)

    if not step:  # The fork begins at a node that the run has yet to enter.
        return
    if met := list(filter(is_redone, _in_doubt(tree))):
        raise _refusal("This fork", met)
    is_running = run.work is not None and run.work.token is not None and not is_safe_to_repeat(run)
    if is_running or run.cursor.given:
        why = "is running just now" if is_running else "has been resolved as done"
        message = (
            f"This fork would repeat step {step_id(run.id, run.cursor.step)}, which is not retry_safe, "
            f"and {why}. To repeat it all the same, give --repeat-in-doubt."
        )
        raise Conflict("in_doubt", message)


def _in_doubt(tree: Tree) -> list[Run]:
    _require_stopped(tree)
    found = (tree.runs[id] for id in tree.facts.get(Doubts(tree.root.id)))
    return [run for run in found if run.cursor.doubt]


def _refusal(action: str, runs: Sequence[Run]) -> Conflict:
    named = [(step_id(run.id, run.cursor.step), run.cursor.node) for run in runs[:_STEPS_NAMED]]
    which = f"{len(runs):,} steps that were" if len(runs) > 1 else "a step that was"
    message = (
        f"{action} would repeat {which} cut short, and may have had an effect: {named[0][0]}"
        + (" and others" if len(runs) > 1 else "")
        + ". Check, and say what happened with `turnout runs resolve STEP`. "
        "To repeat all the same, give --repeat-in-doubt."
    )
    return Conflict(
        "in_doubt", message, [Problem(f'Step {id}, at "{node}", is in doubt.') for id, node in named]
    )


def _require_stopped(tree: Tree) -> None:
    """Until then, more steps may turn out to be in doubt."""
    if tree.facts.get(StillStopping(tree.root.id)):
        raise Conflict("still_stopping", "The run's children are still being stopped. Try again in a moment.")
