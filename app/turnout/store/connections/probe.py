"""Finding out whether the database takes writes, by making one."""

import asyncio
from typing import NamedTuple

import psycopg

from turnout.store import queries
from turnout.store.connections.pools import first_line, open_session, trouble
from turnout.store.connections.session import Session

WRITE_SECONDS = 2


class Obstacle(NamedTuple):
    """Why writes fail. `summary` completes "The database ...", for anyone; `detail` is for operators."""

    summary: str
    detail: str = ""

    def __str__(self) -> str:
        return f"The database {self.summary}" + (f" ({self.detail})." if self.detail else ".")


NO_ANSWER = Obstacle(f"does not answer within {WRITE_SECONDS} s")
NO_STANDBY = Obstacle("cannot commit, as its synchronous standby does not answer")
NO_SCHEMA = "has no schema that Turnout may use"


class WriteProbe:
    """Makes trial writes on its own connection, since the pools' may all be waiting for the standby."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._session: Session | None = None

    async def obstacle(self) -> Obstacle | None:
        """Try a write, and return what stopped it, or None if it committed. One call at a time."""
        try:
            # At the timeout psycopg cancels the statement, so no backend is left waiting for the standby.
            async with asyncio.timeout(WRITE_SECONDS):
                found = await self._try()
        except TimeoutError:
            found = NO_ANSWER
        if self._session is not None and self._session.wait_cancelled:
            found = NO_STANDBY
        if found:
            await self.aclose()  # The address may lead elsewhere by the next time.
        return found

    async def aclose(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            await session.close()

    async def _try(self) -> Obstacle | None:
        is_old = self._session is not None
        try:
            session = self._session = self._session or await open_session(self._url)
            if session.is_read_only:
                return Obstacle("is read-only")
            # The row is taken back, but it has been logged, so the commit still waits for disk and standby.
            async with session.transaction(), session.transaction(force_rollback=True):
                await queries.probe_write(session)
        except psycopg.Error as error:
            if is_old:  # The fault may be only this connection's.
                await self.aclose()
                return await self._try()
            summary = NO_SCHEMA if isinstance(error, psycopg.ProgrammingError) else trouble(error)
            return Obstacle(summary, first_line(error))
        return None
