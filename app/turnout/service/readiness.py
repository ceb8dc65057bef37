"""Whether this server can do its work just now."""

import asyncio

import psycopg

from turnout.errors import Unavailable
from turnout.store.connections import fetch
from turnout.store.postgres import Store

_PATIENCE_SECONDS = 2


class Readiness:
    """Anyone may ask, so callers share one look at the database."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._look: asyncio.Task[str | None] | None = None

    async def require(self) -> None:
        if self._look is None or self._look.done():
            self._look = asyncio.create_task(self._obstacle())
        # It is left running: to cancel a query, psycopg would wait for the database that does not answer.
        done, _ = await asyncio.wait([self._look], timeout=_PATIENCE_SECONDS)
        if obstacle := done.pop().result() if done else "does not answer":
            raise Unavailable("not_ready", f"The server is up, but its database {obstacle}.")

    async def _obstacle(self) -> str | None:
        try:
            rows = await self._store.using(lambda connection: fetch(connection, "is_writable"), by_key=True)
        except Unavailable:
            return "does not answer"
        except psycopg.Error:
            return "has no schema that it may use"
        return None if rows == [(True,)] else "is read-only"
