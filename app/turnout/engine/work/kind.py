"""What stands between a work step and its offer: an earlier result to reuse, its lane, and the budget."""

from turnout import values
from turnout.definition.plan import PlannedNode
from turnout.engine.core.cursor import Fan
from turnout.engine.core.facts import BriefOf, Cached, StillRunning
from turnout.engine.core.scope import Scope, output_scope
from turnout.engine.core.state import Detail, Entry, Run, Work
from turnout.engine.core.steps import complete_step, fail_step
from turnout.engine.core.tree import Tree
from turnout.engine.policies import budget
from turnout.engine.work import offers, queues
from turnout.values import Json, Value

_LINGERING_SECONDS = 0.5


def begin(tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
    offers.prepare(tree, run, node, scope, started)
    if node.cache_seconds:
        run.cursor.cache_key = _cache_key(tree, run, node)
    if node.cache_seconds or node.picks_queue:
        tree.schedule(run)  # Looking up a result or a lane is an act of its own, as it must be loaded.
    else:
        take_up(tree, run, node)


def take_up(tree: Tree, run: Run, node: PlannedNode) -> None:
    cursor = run.cursor
    if cursor.given:
        result, scope = tree.value(run, cursor.given), output_scope(tree, run, node)
        run.work, cursor.given = None, 0
        complete_step(tree, run, node, result, scope)
        return
    lingers = _lingers(tree, run)
    if cursor.cache_key is not None:
        earlier = tree.facts.get(Cached(run.id, cursor.cache_key))
        if earlier and earlier.made_at + (node.cache_seconds or 0) > tree.facts.now:
            scope = output_scope(tree, run, node)
            run.work = cursor.cache_key = None
            complete_step(tree, run, node, Value(earlier.value), scope, Detail(reused_from=earlier.step_id))
            return
    if node.picks_queue and queues.awaits_lane(tree, run):
        return
    if cursor.budgeted and _stopped(tree, run):
        return
    if node.kind == "cell":
        cursor.phase, cursor.fan = "children", Fan(0)
    offers.offer(tree, run, node)
    if lingers and run.work is not None:
        offers.put_off(tree.facts, run.work)


def resume(tree: Tree, run: Run, work: Work) -> None:
    """Delayed work has come due."""
    if _lingers(tree, run):
        offers.put_off(tree.facts, work, _LINGERING_SECONDS)
        tree.changed[run.id] = run
    elif not _stopped(tree, run):
        run.cursor.lingers = False
        offers.make_ready(tree, run, work)


def _lingers(tree: Tree, run: Run) -> bool:
    return run.cursor.lingers and tree.facts.get(StillRunning(run.id))


def _stopped(tree: Tree, run: Run) -> bool:
    if run.node.kind == "agent" and (failure := budget.overspent(tree, run)):
        fail_step(tree, run, failure)
        return True
    return False


def _cache_key(tree: Tree, run: Run, node: PlannedNode) -> str:
    """All that the step is told, except for what only names this run."""
    cursor = run.cursor
    brief: dict[str, Json] = tree.facts.get(BriefOf(run.id, cursor.step)).data if node.has_brief else {}
    told = {name: value for name, value in brief.items() if name not in ("workspace", "conversation")}
    if cursor.queue is not None:
        told["queue"] = cursor.queue
    return values.digest(
        [node.identity(), tree.value(run, cursor.input).data, told, cursor.commit, cursor.distinct_child]
    )
