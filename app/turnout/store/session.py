"""A connection that always has Turnout's settings, whether it reaches Postgres directly or through a pooler.

A direct one takes them once. Behind a pooler each transaction may meet another server session, which
other clients share, so each takes them afresh and for itself alone, and nothing is prepared.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, Self

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus
from psycopg.rows import TupleRow

from turnout import values
from turnout.store.queries import SQL


class Session(psycopg.AsyncConnection[TupleRow]):
    """Always in autocommit."""

    _begin: bytes | None = None

    @property
    def pooled(self) -> bool:
        return self._begin is not None

    async def take(self, settings: Mapping[str, str]) -> None:
        arguments = {"settings": values.dumps(settings), "pid": self.info.backend_pid}
        if await (await self.execute(SQL["settle_if_direct"], arguments, prepare=False)).fetchall():
            return
        # Not set_config: after any query, a transaction can no longer choose its isolation level.
        statements = [
            sql.SQL("SET LOCAL {} = {}").format(sql.Identifier(name), value)
            for name, value in settings.items()
        ]
        begin = sql.SQL("BEGIN ISOLATION LEVEL READ COMMITTED")
        self._begin = sql.SQL("; ").join([begin, *statements]).as_bytes(self)
        self.prepare_threshold = None
        self.cursor_factory = _InTransaction

    def transaction(  # type: ignore[override]
        self, savepoint_name: str | None = None, force_rollback: bool = False
    ) -> AbstractAsyncContextManager[object]:
        if self._begin is not None and self.pgconn.transaction_status == TransactionStatus.IDLE:
            return self._with_settings(self._begin, force_rollback)
        return super().transaction(savepoint_name, force_rollback)

    @asynccontextmanager
    async def _with_settings(self, begin: bytes, force_rollback: bool) -> AsyncIterator[None]:
        try:
            await psycopg.AsyncCursor(self).execute(begin)
            yield
            if not force_rollback:
                await self.commit()
        finally:
            with suppress(psycopg.Error):  # A lost connection has nothing to roll back.
                await self.rollback()


class _InTransaction(psycopg.AsyncCursor[Any]):
    """Gives a lone statement a transaction, and so the settings."""

    async def execute(self, *arguments: Any, **options: Any) -> Self:
        if self.connection.pgconn.transaction_status != TransactionStatus.IDLE:
            return await super().execute(*arguments, **options)
        async with self.connection.transaction():
            return await super().execute(*arguments, **options)
