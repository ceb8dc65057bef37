"""Running the jobs that share a value of `ordered_by` one at a time. The one that may run is the head.

The transaction that ends a job makes the next the head, under that one's root lock. Nothing here waits
for a lock: a transaction that cannot get one leaves a check for the sweeper. So does every start, as it
cannot see who else is committing. A check is done if it can lock the root of a live head,
because that job's end comes later, and sees all that the check saw.
"""

from typing import Any

from turnout.engine.children.stop import StopDescendants
from turnout.engine.core.order import become_head
from turnout.engine.core.tree import Tree
from turnout.engine.work.attempts import Lingering
from turnout.store import queries
from turnout.store.write.announcement import Announcement
from turnout.store.write.commands import CheckOrder, Command
from turnout.store.write.loader import Loader
from turnout.values import fingerprint

_CHECKS_AT_ONCE = 500
_BUSY_SECONDS = 0.05
_LINGERING_SECONDS = 0.25


class Ordering:
    """The ordered jobs of one transaction."""

    def __init__(self, loaded: Loader) -> None:
        self._loaded = loaded
        self._db = loaded.connection
        self._checks: dict[str, float] = {}  # when the sweeper is to look at each key
        self._given: list[Tree] = []

    async def choose_heads(self, commands: list[Command[Any]]) -> bool:
        """Replace the heads that have ended. Return whether some tree must now be advanced."""
        loaded = self._loaded
        ordered = [tree for tree in self._ordered() if tree.root.id in loaded.stored]
        ended = [tree for tree in ordered if tree.root.ended_at is not None]
        retried = {tree.root.id: _key(tree) for tree in ordered if _was_reopened(tree)}
        keys = {*map(_key, ended), *retried.values()}
        for command in commands:
            if isinstance(command, CheckOrder):
                due = await queries.take_order_checks(self._db, loaded.facts.now, _CHECKS_AT_ONCE)
                command.result = bool(due)
                keys.update(due)
        if retried:
            await queries.rejoin_order(self._db, retried)
        leaving = [tree.root.id for tree in ended if not _leaves_code_running(tree)]
        tried = {tree.root.id for tree in ended}
        while keys:
            if leaving:
                await queries.leave_order(self._db, leaving)
            stale = await self._give(keys, tried)
            keys, leaving = set(stale), list(stale.values())
            tried.update(leaving)
        return bool(self._given)

    async def save(self, announcement: Announcement) -> None:
        """Put new jobs in order, and store the checks."""
        now = self._loaded.facts.now
        joined = {
            tree.root.id: _key(tree) for tree in self._ordered() if tree.root.id not in self._loaded.stored
        }
        ended_at_once = [_key(tree) for tree in self._given if tree.root.ended_at is not None]
        self._checks |= dict.fromkeys([*joined.values(), *ended_at_once], now)
        if self._checks:
            await queries.save_order(self._db, joined, self._checks)
            announcement.due(now, now)

    async def _give(self, keys: set[str], tried: set[str]) -> dict[str, str]:
        """Make each key's first job its head. Return the first jobs that have ended and may now leave."""
        loaded, stale, next_jobs = self._loaded, {}, []
        for key, (id, is_head, ended) in (await queries.lock_first_jobs(self._db, keys)).items():
            if tree := loaded.stored.get(id):
                is_head, ended = not tree.root.cursor.behind_head, tree.root.ended_at is not None
            if ended is None:
                self._checks[key] = loaded.facts.now + _BUSY_SECONDS
            elif ended and id in tried:
                self._checks[key] = loaded.facts.now + _LINGERING_SECONDS
            elif ended:
                stale[key] = id
            elif not is_head:
                next_jobs.append(id)
        if next_jobs:
            await queries.make_heads(self._db, next_jobs)
            await loaded.runs(next_jobs)
        for tree in (loaded.trees[id] for id in next_jobs):
            if tree.root.cursor.behind_head:  # The first job was read before its root was locked.
                become_head(tree)
                self._given.append(tree)
        return stale

    def _ordered(self) -> list[Tree]:
        return [tree for tree in self._loaded.trees.values() if tree.root.cursor.ordered_by is not None]


def _key(tree: Tree) -> str:
    return fingerprint(tree.root.cursor.ordered_by or "")


def _was_reopened(tree: Tree) -> bool:
    return tree.root.cursor.behind_head and any(entry.type == "run.retried" for entry in tree.entries)


def _leaves_code_running(tree: Tree) -> bool:
    """Whether this transaction has cut short an attempt, which the database is yet to hear of."""
    return any(isinstance(effect, Lingering | StopDescendants) for effect in tree.effects)
