"""Whether this process can do its work just now."""

import asyncio
import logging
import time

from turnout.errors import Unavailable
from turnout.store.connections.pools import cancel_and_wait, first_line, trouble
from turnout.store.connections.probe import NO_ANSWER, WRITE_SECONDS, Obstacle, WriteProbe
from turnout.store.postgres import Store

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = WRITE_SECONDS + 1
_GAP_SECONDS = 0.25
_WATCH_SECONDS = 5


class Readiness:
    """Checks readiness, and logs changes. Anyone may ask, so callers share rate-limited trial writes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._probe = WriteProbe(store.url)
        self._look: asyncio.Task[Obstacle | None] | None = None
        self._next_look_at = 0.0
        self._logged: str | None = None

    async def require(self) -> None:
        if obstacle := await self.obstacle():
            raise Unavailable("not_ready", f"Turnout is up, but not ready. The database {obstacle.summary}.")

    async def obstacle(self) -> Obstacle | None:
        if self._look is None or self._look.done():
            self._look = asyncio.create_task(self._try_a_write())
        # It is left running: to cancel a query, psycopg waits for the database that does not answer.
        done, _ = await asyncio.wait([self._look], timeout=_PATIENCE_SECONDS)
        return done.pop().result() if done else NO_ANSWER

    async def watch(self) -> None:
        """Keep checking, so that the log tells of trouble even if nobody asks."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            await self.obstacle()

    async def close(self) -> None:
        if self._look is not None:
            await cancel_and_wait(self._look)
        await self._probe.aclose()

    async def _try_a_write(self) -> Obstacle | None:
        await asyncio.sleep(self._next_look_at - time.monotonic())
        obstacle = await self._probe.obstacle()
        # The trial's table may have room where another has none.
        if not obstacle and (error := self._store.storage_failure(within=_WATCH_SECONDS + 1)):
            obstacle = Obstacle(trouble(error), first_line(error))
        self._next_look_at = time.monotonic() + _GAP_SECONDS
        if obstacle and obstacle.summary != self._logged:
            log.warning("Not ready. %s", obstacle)
        elif self._logged and not obstacle:
            log.info("Ready again: the database takes writes.")
        self._logged = obstacle.summary if obstacle else None
        return obstacle
