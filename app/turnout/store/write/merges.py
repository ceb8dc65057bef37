"""Finding the waiting job that a start with `unique` or `debounce` is to share.

A job has not started while its row is in `waiting_jobs`. A start locks that row until it commits, and a
claim passes the job over while it is locked. So a job starts after each transaction that was given it.
"""

from typing import Any

from turnout.store import queries
from turnout.store.queries.job_keys import MergingStart
from turnout.store.write.commands import Command
from turnout.store.write.loader import Loader

# Once one transaction after another has kept a job from the workers for this long, the next gets a new job.
_STARVED_SECONDS = 1.0


class Merges:
    """The starts of one transaction that may share a job."""

    def __init__(self, loaded: Loader, commands: list[Command[Any]]) -> None:
        self._loaded = loaded
        self._db = loaded.connection
        self._commands = [command for command in commands if command.merges]
        self._holds = any(command.holds for command in self._commands)
        self._locked: list[str] = []
        self._saved: dict[str, str | None] = {}  # by earlier starts of the same application's transaction

    async def find_jobs(self) -> list[Command[Any]]:
        """Fill the loader's `waiting_jobs`. Return the commands that an open transaction is in the way of."""
        if not self._commands:
            return []
        await self._find_repeats()
        blocked = [] if self._holds else await self._peek()
        self._commands = [command for command in self._commands if command not in blocked]
        waiting = self._loaded.waiting_jobs
        starts = [one for command in self._commands for one in self._new(command)]
        if unmet := {one.merge_key: one.replaces_input for one in starts if one.merge_key not in waiting}:
            await self._lock(unmet)
        return blocked

    async def save(self) -> None:
        """Store each locked key's job, and what a repeat of a start must find."""
        waiting = self._loaded.waiting_jobs
        changed = (key for key in self._locked if key in waiting and waiting[key] != self._saved.get(key))
        if jobs := {key: waiting[key] for key in changed}:
            await queries.save_waiting(self._db, jobs, self._holds)
            if self._holds:
                await queries.mark_waiting(self._db, list(jobs))
        if unused := [key for key in self._locked if key not in waiting]:
            await queries.remove_unused_waiting(self._db, unused)
        starts = []
        for command in self._commands:
            for one in command.merges:
                one.run_id = self._loaded.given_jobs.get(one.id)
                # Only the committer replays a start that has no key, and one that made a job finds that.
                if one.run_id and (one.key or not (command.may_wait or one.run_id == one.id)):
                    starts.append(one)
        if starts:
            await queries.save_merges(self._db, starts)

    def _new(self, command: Command[Any]) -> list[MergingStart]:
        return [one for one in command.merges if one.id not in self._loaded.earlier_starts]

    async def _find_repeats(self) -> None:
        if wanted := [one for c in self._commands for one in self._new(c) if one.key or c.maybe_committed]:
            self._loaded.earlier_starts |= await queries.earlier_merges(self._db, wanted)

    async def _peek(self) -> list[Command[Any]]:
        """Meet `unique` without a lock: a job that waits now will see all that the caller committed."""
        starts = [(command, one) for command in self._commands for one in self._new(command)]
        seen = await queries.peek_waiting(self._db, {one.merge_key for _, one in starts})
        blocked: dict[Command[Any], None] = {}
        for command, one in starts:
            job, marked = seen[one.merge_key]
            if job is not None and not one.replaces_input:
                self._loaded.waiting_jobs[one.merge_key] = job
            elif marked and not command.may_wait:
                blocked[command] = None
        return list(blocked)

    async def _lock(self, replaces_input: dict[str, bool]) -> None:
        loaded = self._loaded
        self._locked = list(replaces_input)
        rows = await queries.lock_waiting(self._db, self._locked)
        if own := [key for key in self._locked if key not in rows]:
            rows |= await queries.own_waiting(self._db, own)
            self._saved = {key: rows[key].run_id for key in own}
        if all(command.may_wait for command in self._commands) and any(replaces_input.values()):
            loaded.facts.now = await queries.read_clock(self._db)  # The wait may have been long.
        jobs = [row.run_id for row in rows.values() if row.run_id]
        passed_over = await queries.passed_over(self._db, jobs) if jobs else {}
        to_change = []
        for key, (job, held_at) in rows.items():
            if job is None or job not in passed_over:
                continue
            since = passed_over[job]
            if not (self._holds and since and held_at and held_at > since + _STARVED_SECONDS):
                loaded.waiting_jobs[key] = job
                to_change += [job] if replaces_input[key] else []
        if to_change:
            await queries.lock_roots(self._db, to_change)
            await loaded.runs(to_change)
