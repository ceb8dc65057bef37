"""The loop that does whatever has come due: retries, expiries, continuations, schedules and lost jobs.

It runs in every server and worker. Any number may run at once, as each act is checked under the root's lock.
"""

import asyncio
import logging
import time

from turnout.engine import machine
from turnout.errors import NotFound, Unavailable
from turnout.service.ticking import Ticker
from turnout.store import notifications as topics
from turnout.store.announcing import SWEEP_SECONDS, announce_ready
from turnout.store.batch import Batch
from turnout.store.commands import Command
from turnout.store.connections import STALL_SECONDS, Connection, fetch
from turnout.store.postgres import Store
from turnout.store.rows import read_lane

log = logging.getLogger(__name__)

GRACE_SECONDS = 30
_CHUNK = 500
_SCHEDULES_CHUNK = 100
_FOLLOWERS_CHUNK = 1000
_FIRST_RUN = "00000000-0000-0000-0000-000000000000"
_OUT_OF_TOUCH_SECONDS = 3.0
_PATIENCE_SECONDS = 0.25
_SKIP_BUSY_SECONDS = 0.1
_SKIP_BROKEN_SECONDS = 30.0


class Wake(Command[None]):
    def __init__(self, run_id: str) -> None:
        self.run_id = self._id = run_id

    def apply(self, batch: Batch) -> None:
        machine.wake(*batch.find(self._id))


class _Revisit(Command[None]):
    def __init__(self, throttles: list[str]) -> None:
        self.throttles = throttles


class Sweeper:
    def __init__(self, store: Store, ticker: Ticker | None = None) -> None:
        self._store = store
        self._ticker = ticker
        self._in_touch_since: float | None = None
        self._last_heard = 0.0
        self._jobs_checked = 0.0
        self._followers_after = _FIRST_RUN
        # Runs and roots that are left alone for now, so that others get a turn.
        self._skipped: dict[str, float] = {}

    async def run(self) -> None:
        with self._store.listener.watch(topics.DUE) as watch:
            while True:
                pause = SWEEP_SECONDS
                try:
                    pause = await self.sweep()
                except Unavailable:
                    pass  # The listener has reported the outage.
                except Exception:
                    log.exception("A sweep failed. The next one will try again.")
                if pause > 0:
                    await watch.wait(min(pause, SWEEP_SECONDS))

    async def sweep(self) -> float:
        """One pass. Gives the seconds until the next thing is due."""
        due, throttles, schedules, pause = await self._store.using(self._survey, by_key=True)
        await asyncio.gather(self._tick(schedules), *(self._wake(run_id, root_id) for run_id, root_id in due))
        if throttles:
            await self._store.commit(_Revisit(throttles))
        if time.monotonic() - self._jobs_checked > SWEEP_SECONDS * 0.9:
            await self._store.using(_replace_lost_jobs, by_key=True)
            if await self._store.using(self._wake_followers, by_key=True):
                pause = 0
            self._jobs_checked = time.monotonic()
        return (
            0
            if due or throttles or schedules
            else min([pause, *(until - time.monotonic() for until in self._skipped.values())])
        )

    async def _survey(self, connection: Connection) -> tuple[list[list[str]], list[str], list[str], float]:
        asked = time.monotonic()
        if asked - self._last_heard > _OUT_OF_TOUCH_SECONDS:
            self._in_touch_since = None
        self._skipped = {id: until for id, until in self._skipped.items() if until > asked}
        [(now, due, throttles, schedules, next_due)] = await fetch(
            connection,
            "survey",
            in_touch_since=self._in_touch_since,
            grace=GRACE_SECONDS,
            stall=STALL_SECONDS,
            skipped=list(self._skipped),
            limit=_CHUNK,
            ticking=self._ticker is not None,
            schedules=_SCHEDULES_CHUNK,
        )
        self._last_heard = time.monotonic()
        if self._last_heard - asked > _OUT_OF_TOUCH_SECONDS:
            self._in_touch_since = None
            return [], [], [], 0
        self._in_touch_since = self._in_touch_since or now
        return due, throttles, schedules, SWEEP_SECONDS if next_due is None else next_due - now

    async def _wake_followers(self, connection: Connection) -> bool:
        """Going round them costs the runs that end nothing, and no wake-up can be lost."""
        [(last, woken)] = await fetch(
            connection, "wake_followers", after=self._followers_after, limit=_FOLLOWERS_CHUNK
        )
        self._followers_after = last or _FIRST_RUN
        return bool(woken)

    async def _tick(self, names: list[str]) -> None:
        if names and self._ticker is not None and not await self._ticker.tick(names):
            self._skipped.update(dict.fromkeys(names, time.monotonic() + _SKIP_BUSY_SECONDS))

    async def _wake(self, run_id: str, root_id: str) -> None:
        try:
            await self._store.commit(Wake(run_id), _PATIENCE_SECONDS)
        except Unavailable:
            self._skipped[root_id] = time.monotonic() + _SKIP_BUSY_SECONDS
        except Exception as error:
            if not isinstance(error, NotFound):
                log.exception(
                    "Run %s could not be moved on. It will be tried again.", run_id, extra={"run_id": run_id}
                )
            self._skipped[run_id] = time.monotonic() + _SKIP_BROKEN_SECONDS


async def _replace_lost_jobs(connection: Connection) -> None:
    lanes = [read_lane(row) for row in await fetch(connection, "lanes_without_jobs")]
    if lanes:
        async with connection.transaction():
            await announce_ready(connection, lanes)
