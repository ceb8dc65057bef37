"""Writing what a transaction's transitions changed, in one statement."""

from collections.abc import Sequence

from msgspec import Struct, structs

from turnout.definition.model.lanes import EFFECT_KINDS
from turnout.engine.core.facts import Need
from turnout.engine.core.state import Entry, Run, Work
from turnout.engine.core.tree import Tree
from turnout.engine.members import member_queues
from turnout.engine.work.offers import UNCLAIMED, policy_of
from turnout.store.connections.pools import fetch
from turnout.store.write.announcement import Announcement
from turnout.store.write.claim_sizes import LEFT_OUT
from turnout.store.write.loader import Loader
from turnout.values import Value, dumps

_ITEMS_PER_STATEMENT = 5_000
_ANY_SIZE = 2**31 - 1


class _Moved(Struct, omit_defaults=True, gc=False):
    id: str
    status: str
    last_seq: int
    cursor: str
    output_seq: int | None = None
    ended_at: float | None = None
    error: str | None = None
    queues: set[str] | None = None  # on a root: those in which its tree has new work


class _Started(_Moved, omit_defaults=True, gc=False):
    root_id: str | None = None
    workflow_id: str | None = None
    version_id: int | None = None
    graph: str | None = None
    priority: int | None = None
    input_seq: int | None = None
    parent_id: str | None = None
    parent_step: int | None = None
    position: int | None = None
    ancestors: list[str] | None = None
    key: str | None = None
    request_hash: str | None = None
    started_by: str | None = None
    labels: str | None = None


class Unsaved:
    """Changes wait here until a query must see them, or until the transaction ends."""

    def __init__(self, loaded: Loader) -> None:
        self._loaded = loaded
        self._started: list[_Started] = []
        self._moved: list[_Moved] = []
        self._entries: list[Entry] = []
        self._finished: list[str] = []
        self.work: list[Work] = []
        self.largest_payload = _ANY_SIZE  # Claims get `LEFT_OUT` for a larger one.

    async def add_transitions(self) -> None:
        loaded = self._loaded
        for tree in loaded.trees.values():
            if (
                tree.items
                or tree.stopping
                or tree.halting
                or tree.doubts
                or tree.lingering
                or tree.pause_changed
                or tree.signals
                or tree.signals_used
                or tree.distinct_workers
                or tree.recalled
                or tree.messages
                or tree.cached
                or tree.pull_requests
            ):
                await _save_the_rare(loaded, tree)
            self._entries += tree.entries
            if queues := self._new_queues(tree):
                tree.changed[tree.root.id] = tree.root
            for id, run in tree.changed.items():
                error = dumps(run.error) if run.error else None
                state = (id, run.status, run.last_seq, dumps(run.cursor), run.output_seq, run.ended_at, error)
                entered = queues if run is tree.root else None
                if id in loaded.stored:
                    self._moved.append(_Moved(*state, entered))
                else:
                    self._started.append(_Started(*state, entered, *_fixed(run)))  # type: ignore[arg-type]
                if run.work is not None:
                    self.work.append(run.work)
                elif id in loaded.stored_work:
                    self._finished.append(id)

    def _new_queues(self, tree: Tree) -> set[str] | None:
        """The queues that the tree may not have used before. Work that stays in its lane adds none."""
        before, queues = self._loaded.stored_work, set()
        for id, run in tree.changed.items():
            if run.work and run.work.lane and (id not in before or before[id].lane != run.work.lane):
                queues.add(policy_of(run.node).lane.queue)
            elif run.cursor.fan and run.cursor.fan.branches:
                queues.update(member_queues(run.node, run.cursor.fan))
        return queues or None

    async def write(
        self, announcement: Announcement | None = None, payloads: Sequence[Need[Value]] = ()
    ) -> None:
        """The last write also announces, and loads the payloads that the claims lack."""
        loaded, announcement = self._loaded, announcement or Announcement()
        if not (self._started or self._moved or self.work or payloads):
            if announcement:
                await announcement.send(loaded.connection)
            return
        [(texts, short, _)] = await fetch(
            loaded.connection,
            "write" if self._started else "write_moves" if self._moved else "write_claims",
            now=loaded.facts.now,
            started=dumps(self._started),
            moved=dumps(self._moved),
            entries=dumps(self._entries),
            work=dumps(self.work),
            finished=dumps(self._finished),
            payloads=dumps(payloads),
            most=self.largest_payload,
            **announcement.arguments(),
        )
        self._started, self._moved, self._entries, self._finished, self.work = [], [], [], [], []
        for need, text in zip(payloads, texts, strict=True):
            loaded.facts.known[need] = LEFT_OUT if text is None else Value(text)
        await announcement.defer_jobs(loaded.connection, short)


async def _save_the_rare(loaded: Loader, tree: Tree) -> None:
    """This goes first, while the stored runs still show the way down to every live descendant."""
    connection, root = loaded.connection, tree.root.id
    for run_ids, spared in ((tree.stopping, []), (tree.halting, list(EFFECT_KINDS))):
        for run_id in run_ids:
            await fetch(connection, "mark_stopping", run=run_id, spared=spared, now=loaded.facts.now)
    if tree.doubts:
        raised = [id for id, in_doubt in tree.doubts.items() if in_doubt]
        resolved = [id for id, in_doubt in tree.doubts.items() if not in_doubt]
        await fetch(connection, "save_doubts", root=root, raised=raised, resolved=resolved)
    if tree.lingering:
        await fetch(connection, "add_lingering", attempts=dumps(tree.lingering))
    for run_id, step, start, items in tree.unstarted_items():
        for at in range(0, len(items), _ITEMS_PER_STATEMENT):
            texts = dumps([item.text for item in items[at : at + _ITEMS_PER_STATEMENT]])
            await fetch(connection, "save_items", run=run_id, step=step, start=start + at, items=texts)
    for signal in tree.signals:
        await fetch(connection, "add_signal", **structs.asdict(signal))
    for (run_id, name), seq in tree.signals_used.items():
        await fetch(connection, "use_signals", run=run_id, name=name, seq=seq)
    for (distinct_step, worker), distinct_child in tree.distinct_workers.items():
        await fetch(
            connection,
            "assign_child",
            root=root,
            distinct_step=distinct_step,
            worker=worker,
            distinct_child=distinct_child,
        )
    if tree.messages:
        await fetch(connection, "add_messages", messages=dumps(tree.messages), now=loaded.facts.now)
    for result in tree.cached:
        await fetch(connection, "cache_result", **structs.asdict(result))
    for pull_request in tree.pull_requests:
        await fetch(connection, "note_pull_request", root=root, **pull_request._asdict())
    if tree.recalled:
        await fetch(connection, "recall_agent_work", root=root, states=list(UNCLAIMED), now=loaded.facts.now)
    if tree.pause_changed and tree.root.status == "paused":
        await fetch(connection, "repark_tree", root=root, states=["ready", "throttled"], becomes="parked")
    elif tree.pause_changed:
        rows = await fetch(connection, "repark_tree", root=root, states=["parked"], becomes="ready")
        loaded.resumed_lanes.update(lane for (lane,) in rows)


def _fixed(run: Run) -> tuple[object, ...]:
    plan, origin = run.graph.plan, run.origin
    return (
        run.root_id,
        plan.workflow_id,
        plan.version_id,
        run.graph.path,
        run.priority,
        run.input_seq,
        run.parent_id,
        run.parent_step,
        run.position,
        run.ancestors,
        origin.key,
        origin.request_hash,
        origin.started_by,
        origin.labels,
    )
