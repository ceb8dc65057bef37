"""Pausing a tree parks its available work. Live claims, timers and the engine's own steps go on."""

from turnout.engine.core.history import Detail
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Effect, Tree
from turnout.engine.work import offers
from turnout.errors import Conflict


class PauseChanged(Effect):
    """Park or release the rest of the tree's unclaimed work, as its root's status says."""


def pause(tree: Tree, run: Run, by: str) -> None:
    _switch(tree, run, by, "running", "paused")


def resume(tree: Tree, run: Run, by: str) -> None:
    _switch(tree, run, by, "paused", "resumed")


def _switch(tree: Tree, run: Run, by: str, needed: str, done: str) -> None:
    if run.parent_id is not None:
        raise Conflict("not_a_root", f"Only a whole tree can be {done}. Its root is {run.root_id}.")
    if run.status != needed:
        raise Conflict(f"not_{needed}", f"Only a {needed} run can be {done}, and this one is {run.status}.")
    run.status = "paused" if done == "paused" else "running"
    tree.effects.append(PauseChanged())
    tree.record(run, f"run.{done}", Detail(by=by))
    if run.work is not None and run.work.state in offers.UNCLAIMED:
        offers.make_ready(tree, run, run.work, keep_place=True)
