"""Sending a process's announcements after their commits, merged.

Postgres holds one global lock from a NOTIFY until its commit is flushed, so commits that notify go one at
a time. A transaction that only notifies has nothing to flush. Losing one is safe: waiters poll, and the
sweeper replaces jobs.
"""

import asyncio
import logging
from contextlib import suppress

from turnout.errors import Unavailable
from turnout.store.connections.pools import Pool, cancel_and_wait, persist
from turnout.store.write.announcement import Announcement

log = logging.getLogger(__name__)

_GAP_SECONDS = 0.002
_UNHURRIED_SECONDS = 0.02
_LAST_SECONDS = 1


class Announcer:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._unsent = Announcement()
        self._urged = asyncio.Event()
        self._sending: asyncio.Task[None] | None = None

    def post(self, announcement: Announcement) -> None:
        self._unsent.add(announcement)
        if self._unsent.is_urgent:
            self._urged.set()
        if self._unsent and (self._sending is None or self._sending.done()):
            self._sending = asyncio.create_task(self._send_all())

    async def close(self) -> None:
        if self._sending is not None:
            self._urged.set()
            await asyncio.wait([self._sending], timeout=_LAST_SECONDS)
            await cancel_and_wait(self._sending)

    async def _send_all(self) -> None:
        while self._unsent:
            with suppress(TimeoutError):
                async with asyncio.timeout(_UNHURRIED_SECONDS):
                    await self._urged.wait()
            self._urged.clear()
            announcement, self._unsent = self._unsent, Announcement()
            try:
                await persist(self._pool, announcement.send)
            except Unavailable:
                pass  # The listener has reported the outage.
            except Exception as error:
                log.warning("Other processes could not be told of a commit (%s).", type(error).__name__)
            await asyncio.sleep(_GAP_SECONDS)
