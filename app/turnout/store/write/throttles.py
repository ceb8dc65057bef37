"""Locking throttle keys and counting claims against their limits, within one transaction."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass

from turnout.definition.plan import WorkPolicy
from turnout.engine.work.throttles import Throttle
from turnout.store import queries
from turnout.store.connections.pools import Connection
from turnout.store.queries.claims import KeptThrottle, Release
from turnout.values import dumps

_PATIENCE_SECONDS = 0.1
_MOST_AT_ONCE = 2000


@dataclass(slots=True)
class _Held:
    throttle: Throttle
    now: float
    in_use: int
    holds_work: bool
    stored: bool
    started: int = 0  # under the present limits, and not yet counted
    room: float | None = None

    def count_started(self) -> None:
        self.throttle.count(self.now, self.started)
        self.in_use += self.started
        self.started, self.room = 0, None


class Throttles:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._held: dict[str, _Held] = {}
        self._missed: set[str] = set()
        self.let_through: dict[str, int] = {}  # the lane of each run whose work was made ready again
        self.next_look: float | None = None

    def holds(self, key: str) -> bool:
        return key in self._held

    async def lock(self, keys: Iterable[str]) -> None:
        """Lock and read these keys. Those that stay busy are given up for the rest of the transaction."""
        wanted = busy = {key for key in keys if key not in self._held and key not in self._missed}
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while busy and (busy := set(await queries.lock_throttles(self._connection, busy))):
            if time.monotonic() > give_up:
                break
            await asyncio.sleep(0.001)
        self._missed |= busy
        if ours := wanted - busy:
            for key, row in (await queries.read_throttles(self._connection, ours)).items():
                throttle = row.state or Throttle()
                throttle.forget(row.now)
                self._held[key] = _Held(throttle, row.now, row.in_use, row.holds_work, row.state is not None)

    def has_room(self, key: str, policy: WorkPolicy) -> bool:
        held = self._held[key]
        if (held.throttle.concurrency, held.throttle.rate) != (policy.concurrency, policy.rate):
            held.count_started()
            held.throttle.use_limits(policy)
        if held.room is None:
            held.room = held.throttle.room(held.in_use)
        return held.started < held.room

    def take(self, key: str) -> float:
        """Count a claim, and return its time: after the end of any attempt whose slot it gets."""
        self._held[key].started += 1
        return self._held[key].now

    async def hold_back(self, key: str, lanes: str) -> None:
        """Mark a full key's work in these lanes as throttled, so that claims no longer step over it."""
        self._held[key].holds_work = True
        await queries.hold_back(self._connection, key, lanes, _MOST_AT_ONCE)

    async def release(self, freed: set[str], due: set[str]) -> None:
        """Make throttled work ready again where its key has room.

        A `due` key with nothing in use releases more than it has room for: nobody took its last release.
        """
        await self.lock(freed | due)
        wanted = [
            Release(key, _MOST_AT_ONCE if key in due and not held.in_use else int(min(room, _MOST_AT_ONCE)))
            for key, held in self._held.items()
            if held.holds_work and (room := held.throttle.room(held.in_use))
        ]
        if wanted:
            self.let_through.update(await queries.let_through(self._connection, wanted))

    async def save(self) -> None:
        """Store the keys that the sweeper must look at again, and delete the others."""
        kept, idle, looks = [], [], []
        for key, held in self._held.items():
            held.count_started()
            due_at = held.throttle.next_look(held.now, held.in_use, held.holds_work)
            if due_at is not None:
                kept.append(KeptThrottle(key, dumps(held.throttle), due_at))
                looks += [due_at] if held.holds_work else []
            elif held.stored:
                idle.append(key)
        self.next_look = min(looks, default=None)
        if kept or idle:
            await queries.save_throttles(self._connection, kept, idle)
