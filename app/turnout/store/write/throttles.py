"""The throttle keys that one transaction holds. It takes them last, and waits only briefly."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from turnout.definition.plan import WorkPolicy
from turnout.engine.work.throttles import Throttle
from turnout.store.connections.pools import Connection, fetch
from turnout.values import dumps

_PATIENCE_SECONDS = 0.1
_MOST_AT_ONCE = 2000
_read_throttle = msgspec.json.Decoder(Throttle).decode


@dataclass(slots=True)
class _Held:
    throttle: Throttle
    now: float
    in_use: int
    holds_work: bool
    stored: bool
    started: int = 0  # under the present limits, and not yet counted
    room: float | None = None

    def settle(self) -> None:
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
        wanted = busy = {key for key in keys if key not in self._held and key not in self._missed}
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while busy and (
            busy := {key for (key,) in await fetch(self._connection, "lock_throttles", keys=dumps(busy))}
        ):
            if time.monotonic() > give_up:
                break
            await asyncio.sleep(0.001)
        self._missed |= busy
        if ours := wanted - busy:
            for key, now, in_use, holds_work, state in await fetch(
                self._connection, "read_throttles", keys=dumps(ours)
            ):
                throttle = _read_throttle(state) if state else Throttle()
                throttle.forget(now)
                self._held[key] = _Held(throttle, now, in_use, holds_work, state is not None)

    def has_room(self, key: str, policy: WorkPolicy) -> bool:
        held = self._held[key]
        if (held.throttle.concurrency, held.throttle.rate) != (policy.concurrency, policy.rate):
            held.settle()
            held.throttle.use_limits(policy)
        if held.room is None:
            held.room = held.throttle.room(held.in_use)
        return held.started < held.room

    def take(self, key: str) -> None:
        self._held[key].started += 1

    async def hold_back(self, key: str, lanes: Iterable[int]) -> None:
        """Take a full key's work out of these lanes, so that it is in nobody's way."""
        self._held[key].holds_work = True
        await fetch(
            self._connection,
            "hold_back",
            key=key,
            lanes=dumps(list(lanes)),
            ready="ready",
            limit=_MOST_AT_ONCE,
        )

    async def release(self, freed: set[str], due: set[str]) -> None:
        """Let held work through where there is room.

        A key that is `due` may have let through work that nobody took, so that one lets more through.
        """
        await self.lock(freed | due)
        wanted = [
            {
                "key": key,
                "count": _MOST_AT_ONCE if key in due and not held.in_use else int(min(room, _MOST_AT_ONCE)),
            }
            for key, held in self._held.items()
            if held.holds_work and (room := held.throttle.room(held.in_use))
        ]
        if wanted:
            self.let_through.update(await fetch(self._connection, "let_through", wanted=dumps(wanted)))

    async def save(self) -> None:
        kept, idle, looks = [], [], []
        for key, held in self._held.items():
            held.settle()
            due_at = held.throttle.next_look(held.now, held.in_use, held.holds_work)
            if due_at is not None:
                kept.append({"key": key, "state": dumps(held.throttle), "due_at": due_at})
                looks += [due_at] if held.holds_work else []
            elif held.stored:
                idle.append(key)
        self.next_look = min(looks, default=None)
        if kept or idle:
            await fetch(self._connection, "save_throttles", kept=dumps(kept), idle=dumps(idle))
