"""Writing what the engine has asked for besides runs, work and history."""

from msgspec import structs

from turnout.definition.model.lanes import EFFECT_KINDS
from turnout.engine.children.stop import StopDescendants
from turnout.engine.control.pause import PauseChanged
from turnout.engine.core.messages import Message
from turnout.engine.core.tree import DoubtChanged, Tree
from turnout.engine.kinds.human import Assigned
from turnout.engine.kinds.map import NewItems
from turnout.engine.kinds.wait import Signal, SignalUsed
from turnout.engine.policies.budget import RecallAgentWork
from turnout.engine.policies.cache import CachedResult
from turnout.engine.policies.pull_request import PullRequestNamed
from turnout.engine.work.attempts import Lingering
from turnout.engine.work.offers import UNCLAIMED
from turnout.store.connections.pools import fetch
from turnout.store.write.loader import Loader
from turnout.values import dumps

_ITEMS_PER_STATEMENT = 5_000


async def write_effects(loaded: Loader, tree: Tree) -> None:
    """Call this before the runs are written, while their stored rows still lead to every live descendant."""
    connection, root, now = loaded.connection, tree.root.id, loaded.facts.now
    for stop in tree.effects_of(StopDescendants):
        spared = [] if stop.at_once else list(EFFECT_KINDS)
        await fetch(connection, "mark_stopping", run=stop.run_id, spared=spared, now=now)
    if doubts := {one.run_id: one.in_doubt for one in tree.effects_of(DoubtChanged)}:
        raised = [id for id, in_doubt in doubts.items() if in_doubt]
        await fetch(
            connection, "save_doubts", root=root, raised=raised, resolved=list(doubts.keys() - raised)
        )
    if lingering := tree.effects_of(Lingering):
        await fetch(connection, "add_lingering", attempts=dumps(lingering))
    for new in tree.effects_of(NewItems):
        for at in range(new.first_unstarted(tree), len(new.items), _ITEMS_PER_STATEMENT):
            texts = dumps([item.text for item in new.items[at : at + _ITEMS_PER_STATEMENT]])
            await fetch(connection, "save_items", run=new.run_id, step=new.step, start=at, items=texts)
    for signal in tree.effects_of(Signal):
        await fetch(connection, "add_signal", **structs.asdict(signal))
    for (run_id, name), seq in {
        (one.run_id, one.name): one.seq for one in tree.effects_of(SignalUsed)
    }.items():
        await fetch(connection, "use_signals", run=run_id, name=name, seq=seq)
    for assigned in tree.effects_of(Assigned):
        await fetch(connection, "assign_child", root=root, **structs.asdict(assigned))
    if messages := tree.effects_of(Message):
        await fetch(connection, "add_messages", messages=dumps(messages), now=now)
    for result in tree.effects_of(CachedResult):
        await fetch(connection, "cache_result", **structs.asdict(result))
    for named in tree.effects_of(PullRequestNamed):
        await fetch(connection, "note_pull_request", root=root, **named.pull_request._asdict())
    if tree.effects_of(RecallAgentWork):
        await fetch(connection, "recall_agent_work", root=root, states=list(UNCLAIMED), now=now)
    if tree.effects_of(PauseChanged) and tree.root.status == "paused":
        await fetch(connection, "repark_tree", root=root, states=["ready", "throttled"], becomes="parked")
    elif tree.effects_of(PauseChanged):
        rows = await fetch(connection, "repark_tree", root=root, states=["parked"], becomes="ready")
        loaded.resumed_lanes.update(lane for (lane,) in rows)
