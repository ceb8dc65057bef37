"""Answering the engine's needs from the database, in as few queries as they allow."""

import sys
from collections.abc import Iterable
from typing import Any

from turnout import values
from turnout.engine.children.branches import Child
from turnout.engine.children.joins import EndedChild
from turnout.engine.children.reopen import Unsuccessful
from turnout.engine.children.stop import LiveDescendants
from turnout.engine.control.doubts import Doubts, StillStopping
from turnout.engine.core.after import Statuses
from turnout.engine.core.facts import BriefOf, Facts, Need, RecentSteps, Recorded, ValueAt
from turnout.engine.core.history import read_detail
from turnout.engine.core.messages import MessageKey
from turnout.engine.core.state import Run, Work
from turnout.engine.core.tree import Tree
from turnout.engine.kinds.human import AssignedChild
from turnout.engine.kinds.map import ChildrenOf, Items
from turnout.engine.kinds.wait import NextSignal, SignalKey, Waiter
from turnout.engine.policies.cache import Cached, CachedResult
from turnout.engine.work.attempts import AttemptsOf
from turnout.engine.work.kind import LaneOpen, StillRunning
from turnout.errors import NotFound
from turnout.store import queries
from turnout.store.connections.pools import Connection, fetch
from turnout.store.queries.runs import StoredRun
from turnout.store.tables.plans import Plans
from turnout.store.tables.rows import read_cursor, read_failure, read_runs
from turnout.values import Value

DESCENDANTS_IN_HAND = 500


class Loader:
    """Holds the trees of one transaction, and remembers which of their rows are already stored."""

    def __init__(self, connection: Connection, plans: Plans, facts: Facts) -> None:
        self.connection = connection
        self.plans = plans
        self.facts = facts
        self.trees: dict[str, Tree] = {}
        self.stored: dict[str, Tree] = {}  # by run id
        self.stored_work: dict[str, Work] = {}
        self.lanes = plans.lanes
        self.earlier_starts: dict[str, tuple[str, str | None]] = {}  # the run and hash that each start met
        self.started_keys: dict[tuple[str, str], tuple[str, str | None]] = {}  # the same, by workflow and key
        self.resumed_lanes: set[int] = set()
        self._throttled_claims: list[tuple[Run, str, str]] = []

    def find(self, run_id: str) -> tuple[Tree, Run]:
        tree = self.stored.get(run_id)
        if tree is None:
            raise no_such_run(run_id)
        return tree, tree.runs[run_id]

    def add(self, tree: Tree) -> None:
        self.trees[tree.root.id] = tree

    async def runs(self, ids: Iterable[str]) -> None:
        """Their roots are locked, and each comes after its root."""
        missing = [id for id in ids if id not in self.stored]
        if missing:
            await self.admit(await queries.load_runs(self.connection, missing))

    async def admit(self, rows: list[StoredRun]) -> None:
        for run in await read_runs(self.connection, self.plans, rows):
            if run.parent_id is None:
                tree = self.trees[run.id] = Tree(self.facts, run)
            else:
                tree = self.trees[run.root_id]
                tree.runs[run.id] = run
            self.stored[run.id] = tree
            if run.work is not None:
                self.stored_work[run.id] = run.work
                if run.cursor.queue is not None and run.work.lane is not None:
                    # A lock gives the newest row, whose lane may be newer than the statement's snapshot.
                    await self.plans.lanes.get(self.connection, run.work.lane)
                if run.work.throttle is not None and run.work.token is not None:
                    self._throttled_claims.append((run, run.work.throttle, run.work.token))

    def freed_throttles(self) -> set[str]:
        """The keys of the attempts that have ended here."""
        return {
            key for run, key, token in self._throttled_claims if run.work is None or run.work.token != token
        }

    async def load(self, wanted: Iterable[Need[Any]]) -> None:
        known = self.facts.known
        payloads: list[Need[Value]] = []
        for need in wanted:
            if need in known:
                continue
            if isinstance(need, ValueAt | BriefOf):
                payloads.append(need)
            else:
                known[need] = await self._answer(need)
        if payloads:
            texts = await queries.load_payloads(self.connection, payloads)
            known.update(zip(payloads, map(Value, texts), strict=True))

    async def _answer(self, need: Need[Any]) -> object:
        connection = self.connection
        match need:
            case Items(run, step, start, count):
                rows = await fetch(connection, "load_items", run=run, step=step, start=start, count=count)
                if len(rows) != count:
                    raise LookupError(f"Items of run {run} are missing from the database.")
                return [Value(text) for (text,) in rows]
            case AttemptsOf(run, step):
                rows = await fetch(connection, "step_details", run=run, step=step)
                return [attempt for (text,) in rows if (attempt := read_detail(text).attempt)]
            case ChildrenOf(run, step, with_inputs):
                rows = await fetch(connection, "ended_children", run=run, step=step, with_inputs=with_inputs)
                return {
                    position: EndedChild(
                        id,
                        sys.intern(status),
                        input,
                        output,
                        error and read_failure(error),
                        bool(cursor) and read_cursor(cursor).in_doubt,
                    )
                    for position, id, status, input, output, error, cursor in rows
                }
            case Unsuccessful(run, step, start, count):
                rows = await fetch(
                    connection, "unsuccessful_children", run=run, step=step, start=start, count=count
                )
                await self.runs(ids := [id for (id,) in rows])
                return ids
            case LiveDescendants(run):
                rows = await fetch(connection, "first_live_descendants", run=run, limit=DESCENDANTS_IN_HAND)
                await self.runs(id for (id,) in rows)
                return len(rows) < DESCENDANTS_IN_HAND
            case StillStopping(run):
                return bool(await fetch(connection, "some_stopping", root=run))
            case StillRunning(run):
                return bool(await fetch(connection, "still_running", run=run))
            case Doubts(run):
                paths = [path for (path,) in await fetch(connection, "doubts_in_tree", root=run)]
                await self.runs(dict.fromkeys(id for path in paths for id in path))
                return [path[-1] for path in paths]
            case RecentSteps(run):
                return await fetch(connection, "recent_steps", run=run)
            case Recorded(run, seq, at):
                return bool(await fetch(connection, "recorded_at", run=run, seq=seq, at=at))
            case Child(run):
                await self.runs([run])
                return None
            case NextSignal(run, name, after):
                return _only(await fetch(connection, "next_signal", run=run, name=name, after=after))
            case SignalKey(run, name, key):
                return _only(await fetch(connection, "signal_by_key", run=run, name=name, key=key))
            case AssignedChild(run, distinct_step, worker):
                return _only(
                    await fetch(
                        connection, "assigned_child", run=run, distinct_step=distinct_step, worker=worker
                    )
                )
            case MessageKey(run, step, key):
                return _only(await fetch(connection, "message_by_key", run=run, step=step, key=key))
            case Cached(_, key):
                return next(
                    (CachedResult(*row) for row in await fetch(connection, "cached_result", key=key)), None
                )
            case LaneOpen(_, lane):
                return await self.plans.lanes.open(connection, lane)
            case Statuses(_, runs):
                return dict(await fetch(connection, "statuses", ids=list(runs)))
            case Waiter(_, address):
                line = _only(await fetch(connection, "oldest_waiter", address=address))
                await self.runs(line or ())
                return line[-1] if line else None
        raise TypeError(f"Nothing loads {need}.")


def _only(rows: list[tuple[Any, ...]]) -> Any:
    return rows[0][0] if rows else None


def no_such_run(run_id: str) -> NotFound:
    return NotFound("run_not_found", f"There is no run {values.clean(run_id, 100)}.")
