"""Giving a job that has not started a new input, and putting it off."""

from turnout.definition.plan import Plan
from turnout.engine.core import timers
from turnout.engine.core.cursor import Cursor
from turnout.engine.core.tree import Effect, Tree
from turnout.values import Value


class InputReplaced(Effect):
    """The root's `input_seq` has changed."""


def replace_input(tree: Tree, plan: Plan, input: Value, start_at: float | None = None) -> bool:
    """Merge a start of `plan` into this unclaimed job. Return False if it needs a job of its own."""
    run, now = tree.root, tree.facts.now
    old, contract = run.cursor, run.graph.input_contract
    if run.ended_at is not None or old.debounced_until is None or old.debounced_until <= now:
        return False
    if plan.version_id != run.graph.plan.version_id and contract and contract.problems(input.data):
        return False
    if old.step:  # Its time had come, but no worker had.
        tree.record(run, "step.cancelled")
    due = min(max(now + plan.key_rules.delay, start_at or 0, old.scheduled_for or 0), old.debounced_until)
    run.cursor = Cursor(
        run.graph.first,
        0,
        "start",
        scheduled_for=due,
        folder=old.folder,
        asked_queue=old.asked_queue,
        ordered_by=old.ordered_by,
        behind_head=old.behind_head,
        debounced_until=old.debounced_until,
    )
    run.input_seq = run.cursor.value = tree.keep(tree.record(run, "run.debounced"), input)
    run.work = None
    timers.start_run_clock(run, due)
    tree.effects.append(InputReplaced())
    tree.schedule(run)
    return True
