"""Answering the engine's needs from the database, in as few queries as they allow."""

import sys
from collections.abc import Iterable
from typing import Any

from turnout.engine.core import facts as needs
from turnout.engine.core.facts import Facts, Need
from turnout.engine.core.state import CachedResult, Run, Work
from turnout.engine.core.tree import Tree
from turnout.store import queries
from turnout.store.connections.pools import Connection, fetch
from turnout.store.queries.runs import StoredRun
from turnout.store.tables.plans import Plans
from turnout.store.tables.rows import read_cursor, read_detail, read_failure, read_runs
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
        self.resumed_lanes: set[int] = set()
        self._throttled_claims: list[tuple[Run, str, str]] = []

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
        for need in dict.fromkeys(wanted):
            if need in known:
                continue
            if isinstance(need, needs.ValueAt | needs.BriefOf):
                payloads.append(need)
            else:
                known[need] = await self._answer(need)
        if payloads:
            texts = await queries.load_payloads(self.connection, payloads)
            known.update(zip(payloads, map(Value, texts), strict=True))

    async def _answer(self, need: Need[Any]) -> object:
        connection = self.connection
        match need:
            case needs.Items(run, step, start, count):
                rows = await fetch(connection, "load_items", run=run, step=step, start=start, count=count)
                if len(rows) != count:
                    raise LookupError(f"Items of run {run} are missing from the database.")
                return [Value(text) for (text,) in rows]
            case needs.AttemptsOf(run, step):
                rows = await fetch(connection, "step_details", run=run, step=step)
                return [attempt for (text,) in rows if (attempt := read_detail(text).attempt)]
            case needs.ChildrenOf(run, step, with_inputs):
                rows = await fetch(connection, "ended_children", run=run, step=step, with_inputs=with_inputs)
                return {
                    position: needs.EndedChild(
                        id,
                        sys.intern(status),
                        input,
                        output,
                        error and read_failure(error),
                        bool(cursor) and read_cursor(cursor).in_doubt,
                    )
                    for position, id, status, input, output, error, cursor in rows
                }
            case needs.Unsuccessful(run, step, start, count):
                rows = await fetch(
                    connection, "unsuccessful_children", run=run, step=step, start=start, count=count
                )
                await self.runs(ids := [id for (id,) in rows])
                return ids
            case needs.LiveDescendants(run):
                rows = await fetch(connection, "first_live_descendants", run=run, limit=DESCENDANTS_IN_HAND)
                await self.runs(id for (id,) in rows)
                return len(rows) < DESCENDANTS_IN_HAND
            case needs.StillStopping(run):
                return bool(await fetch(connection, "some_stopping", root=run))
            case needs.StillRunning(run):
                return bool(await fetch(connection, "still_running", run=run))
            case needs.Doubts(run):
                paths = [path for (path,) in await fetch(connection, "doubts_in_tree", root=run)]
                await self.runs(dict.fromkeys(id for path in paths for id in path))
                return [path[-1] for path in paths]
            case needs.RecentSteps(run):
                return await fetch(connection, "recent_steps", run=run)
            case needs.Recorded(run, seq, at):
                return bool(await fetch(connection, "recorded_at", run=run, seq=seq, at=at))
            case needs.Child(run):
                await self.runs([run])
                return None
            case needs.NextSignal(run, name, after):
                return _only(await fetch(connection, "next_signal", run=run, name=name, after=after))
            case needs.SignalKey(run, name, key):
                return _only(await fetch(connection, "signal_by_key", run=run, name=name, key=key))
            case needs.AssignedChild(run, distinct_step, worker):
                return _only(
                    await fetch(
                        connection, "assigned_child", run=run, distinct_step=distinct_step, worker=worker
                    )
                )
            case needs.MessageKey(run, step, key):
                return _only(await fetch(connection, "message_by_key", run=run, step=step, key=key))
            case needs.Cached(_, key):
                return next(
                    (CachedResult(*row) for row in await fetch(connection, "cached_result", key=key)), None
                )
            case needs.LaneOpen(_, lane):
                return await self.plans.lanes.open(connection, lane)
            case needs.Statuses(_, runs):
                return dict(await fetch(connection, "statuses", ids=list(runs)))
            case needs.Waiter(_, address):
                line = _only(await fetch(connection, "oldest_waiter", address=address))
                await self.runs(line or ())
                return line[-1] if line else None
        raise TypeError(f"Nothing loads {need}.")


def _only(rows: list[tuple[Any, ...]]) -> Any:
    return rows[0][0] if rows else None
