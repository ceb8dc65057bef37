"""`cell` nodes, between their advances: ending the step, and going on after a retry."""

from turnout.engine.control import retry
from turnout.engine.core.cursor import Fan
from turnout.engine.core.facts import Unsuccessful
from turnout.engine.core.scope import output_scope
from turnout.engine.core.state import Detail, Run
from turnout.engine.core.steps import complete_step
from turnout.engine.core.tree import Tree
from turnout.engine.work import offers


def tend(tree: Tree, run: Run, fan: Fan) -> None:
    node = run.node
    if fan.returned:
        output, scope = tree.value(run, fan.returned), output_scope(tree, run, node)
        run.work = None
        complete_step(tree, run, node, output, scope, Detail(children=fan.progress()))
        return
    if fan.resume_from is not None:
        stopped = [Unsuccessful(run.id, run.cursor.step, position, 1) for position in fan.live]
        tree.facts.require(stopped)
        for need in stopped:
            retry.take_back(tree, run, fan, tree.runs[tree.facts.get(need)[0]])
        fan.resume_from = None
    offers.offer(tree, run, node)
