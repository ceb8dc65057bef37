"""Roots with `ordered_by`, which go one at a time. Their order spans trees, so the store keeps it."""

from turnout.engine.core import timers
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree

_WAKE_KEY = "/order"  # neither a signal's address nor a run's id


def wait_for_head(tree: Tree, run: Run) -> None:
    timers.sleep(tree, run, wake_key=_WAKE_KEY)


def become_head(tree: Tree) -> None:
    tree.root.cursor.behind_head = False
    tree.schedule(tree.root)
