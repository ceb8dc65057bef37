"""Writing what a transaction's transitions changed, in one statement."""

from collections.abc import Sequence

from msgspec import Struct

from turnout.engine.core.facts import Need
from turnout.engine.core.history import Entry
from turnout.engine.core.protocols import KINDS
from turnout.engine.core.state import Run, Work
from turnout.engine.core.tree import Tree
from turnout.engine.work.offers import policy_of
from turnout.store.connections.pools import fetch
from turnout.store.write.announcement import Announcement
from turnout.store.write.claim_sizes import LEFT_OUT
from turnout.store.write.effects import write_effects
from turnout.store.write.loader import Loader
from turnout.values import Value, dumps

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
            if tree.effects:
                await write_effects(loaded, tree)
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
            elif run.cursor.state is not None:
                queues.update(KINDS[run.node.kind].queues(run))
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
