"""A connection that always has Turnout's settings, whether it reaches Postgres directly or through a pooler.

A direct one takes them once. Behind a pooler each transaction may meet another server session, which
other clients share, so each takes them afresh and for itself alone, and nothing is prepared.

A session also keeps to the primary. It refuses a standby, and one that finds itself read-only is not
used twice, so that the next goes to wherever the address leads by then.
"""

import re
import weakref
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import cache, partial
from types import TracebackType
from typing import Any, Self

import psycopg
from psycopg import sql
from psycopg.errors import Diagnostic, ReadOnlySqlTransaction
from psycopg.pq import TransactionStatus
from psycopg.rows import TupleRow

from turnout import values
from turnout.store.sql import SQL


class OnStandby(psycopg.OperationalError):
    """The address leads to a standby, which counts as no connection."""

    def __init__(self) -> None:
        super().__init__("the server is a standby")


def is_cancelled_wait(notice: Diagnostic) -> bool:
    """Whether a commit stopped waiting for its synchronous standby. Postgres then only warns."""
    return notice.source_function == "SyncRepWaitForLSN"  # The message itself may be in any language.


class Session(psycopg.AsyncConnection[TupleRow]):
    """A connection in autocommit, with Turnout's settings."""

    _begin: bytes | None = None
    _began_read_only = False
    # Since it was taken from its pool:
    wait_cancelled = False  # a commit has returned without its synchronous standby
    meant_to_write = False  # a query that writes has run, even if it found nothing to do

    async def __aenter__(self) -> Self:
        self.wait_cancelled = self.meant_to_write = False
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await super().__aexit__(kind, error, traceback)
        if isinstance(error, OnStandby | ReadOnlySqlTransaction) or self.is_read_only:
            await self.close()
        # A COMMIT got two errors: its dying session's, and a pooler's.
        if type(error) is psycopg.InternalError:
            await self.close()
            raise psycopg.OperationalError(f"the connection is lost: {error}") from error

    @property
    def is_read_only(self) -> bool:
        """Whether writes are refused. A pooler's status may be another server's, so it is not trusted."""
        if self.pooled or self.closed:
            return self._began_read_only
        return self.pgconn.parameter_status(b"default_transaction_read_only") == b"on"

    @property
    def pooled(self) -> bool:
        return self._begin is not None

    async def execute(self, query: Any, params: Any = None, **options: Any) -> psycopg.AsyncCursor[TupleRow]:
        """Execute a query. A named one is parsed only once, which psycopg does only if it is short."""
        if not (isinstance(query, bytes) and isinstance(params, dict)):
            return await super().execute(query, params, **options)
        text, names = _numbered(query)
        cursor = _RawInTransaction(self) if self.pooled else psycopg.AsyncRawCursor(self)
        return await cursor.execute(text, [params[name] for name in names], **options)

    async def take(self, settings: Mapping[str, str]) -> None:
        """Apply the settings to a new session. If that fails, or this is a standby, it is closed."""
        self.add_notice_handler(partial(_note_cancelled_wait, weakref.proxy(self)))
        try:
            await self._refuse_standby(await self.execute(SQL["show_read_only"], prepare=False))
            await self._apply(settings)
        except BaseException:
            await self.close()
            raise

    async def await_standby(self) -> None:
        """Return once the synchronous standby, if there is one, has all that has been committed so far."""
        self.wait_cancelled = True
        while self.wait_cancelled:
            self.wait_cancelled = False
            try:
                await self.execute(SQL["await_standby"])
            except psycopg.Error as error:
                # With no SQLSTATE it reads as a lost connection, which leaves the earlier commit in doubt.
                raise psycopg.OperationalError(f"cannot confirm a commit: {error}") from error

    async def _refuse_standby(self, shown: psycopg.AsyncCursor[TupleRow]) -> None:
        """Raise on a standby, given a cursor at the results of the query `show_read_only`."""
        if await shown.fetchone() == ("on",):
            raise OnStandby
        shown.nextset()
        self._began_read_only = await shown.fetchone() == ("on",)

    async def _apply(self, settings: Mapping[str, str]) -> None:
        arguments = {"settings": values.dumps(settings), "pid": self.info.backend_pid}
        if await (await self.execute(SQL["settle_if_direct"], arguments, prepare=False)).fetchall():
            return
        # Not set_config: after any query, a transaction can no longer choose its isolation level.
        set_local = sql.SQL("SET LOCAL {} = {}")
        statements = [set_local.format(sql.Identifier(name), value) for name, value in settings.items()]
        begin = [b"BEGIN ISOLATION LEVEL READ COMMITTED", SQL["show_read_only"]]
        self._begin = b"; ".join([*begin, *(statement.as_bytes(self) for statement in statements)])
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
            cursor = await psycopg.AsyncCursor(self).execute(begin)
            cursor.nextset()
            await self._refuse_standby(cursor)
            yield
            if not force_rollback:
                await self.commit()
        finally:
            with suppress(psycopg.Error):  # A lost connection has nothing to roll back.
                await self.rollback()


@cache
def _numbered(query: bytes) -> tuple[bytes, list[str]]:
    """Return the query with Postgres's own placeholders, and the name of each in order."""
    names = list(dict.fromkeys(re.findall(rb"%\((\w+)\)s", query)))
    numbers = {name: b"$%d" % number for number, name in enumerate(names, 1)}
    return query % numbers, [name.decode() for name in names]


def _note_cancelled_wait(session: Session, notice: Diagnostic) -> None:
    session.wait_cancelled |= is_cancelled_wait(notice)


class _InTransaction(psycopg.AsyncCursor[Any]):
    """Gives a lone statement a transaction, and so the settings."""

    async def execute(self, *arguments: Any, **options: Any) -> Self:
        if self.connection.pgconn.transaction_status != TransactionStatus.IDLE:
            return await super().execute(*arguments, **options)
        async with self.connection.transaction():
            return await super().execute(*arguments, **options)


class _RawInTransaction(_InTransaction, psycopg.AsyncRawCursor[Any]):
    pass
