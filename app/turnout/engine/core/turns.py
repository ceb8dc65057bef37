"""Roots with `ordered_by`, which go one at a time. Their order spans trees, so the store keeps it."""

from turnout.engine.core import timers
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree

_WAKE_KEY = "/turn"  # neither a signal's address nor a run's id


def wait_for_turn(tree: Tree, run: Run) -> None:
    timers.sleep(tree, run, wake_key=_WAKE_KEY)


def take_turn(tree: Tree) -> None:
    tree.root.cursor.awaits_turn = False
    tree.schedule(tree.root)
