"""Running the store's code on a connection that is not the store's own, blocking or not.

The store is written once, as coroutines. Over a blocking connection they never suspend, so they need no
event loop: `finish` runs one to its end.
"""

from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Self, TypeAlias, TypeVar, cast

import psycopg
from psycopg.errors import Diagnostic
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from psycopg.types.json import JsonbLoader

from turnout import values
from turnout.errors import Unavailable
from turnout.store.connections.pools import BY_KEY, STALL_SECONDS, Connection
from turnout.store.connections.session import is_cancelled_wait
from turnout.store.sql import SQL

T = TypeVar("T")
Driver: TypeAlias = psycopg.Connection[Any] | psycopg.AsyncConnection[Any]

_NESTED = {"search_path": "turnout", "jit": "off", **BY_KEY}
_SETTINGS = {
    "nested": values.dumps(_NESTED),
    "own": values.dumps(
        {
            **_NESTED,
            "idle_in_transaction_session_timeout": f"{STALL_SECONDS}s",
            "client_min_messages": "warning",
        }
    ),
}
_NO_SCHEMA = (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedFunction)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    coroutine.close()
    raise RuntimeError("Code on a blocking connection waited for an event loop.")


class Borrowed:
    """Wraps a connection in as much of the async interface as the store and Procrastinate use."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.is_nested = False  # whether the latest `transaction` is part of the application's
        self.is_direct = False  # whether that found no pooler in between

    @property
    def is_outside_transaction(self) -> bool:
        return self.driver.autocommit and self.driver.info.transaction_status == TransactionStatus.IDLE

    def cursor(self, row_factory: Any = tuple_row, *, client_binds: bool = False) -> Any:
        cursor: Any
        wrapped: object
        if isinstance(self.driver, psycopg.AsyncConnection):
            async_kind = psycopg.AsyncClientCursor if client_binds else psycopg.AsyncCursor
            cursor = wrapped = async_kind(self.driver, row_factory=row_factory)
        else:
            kind = psycopg.ClientCursor if client_binds else psycopg.Cursor
            cursor = kind(self.driver, row_factory=row_factory)
            wrapped = _Blocking(cursor)
        cursor.adapters.register_loader("jsonb", JsonbLoader)  # Django's leaves it as text.
        return wrapped

    async def execute(self, query: bytes, arguments: object, *, binary: bool = False) -> Any:
        """Execute in text format whatever `binary` says, as the cursor's loaders are known only for that."""
        return await self.cursor().execute(query, arguments)

    @asynccontextmanager
    async def transaction(self, *, keep: bool = True) -> AsyncIterator[Connection]:
        """Open a savepoint in the application's transaction, or a new transaction if it is in autocommit.

        Whatever fails inside undoes only this part. One of its own returns only once the synchronous standby
        has what it wrote or, if it is not to be kept, what it read.
        """
        own = self.is_outside_transaction
        scope, self.is_nested = "own" if own else "nested", not own
        cursor, undo = self.cursor(client_binds=True), True
        try:
            arguments = {"settings": _SETTINGS[scope], "pid": self.driver.info.backend_pid}
            await cursor.execute(SQL[f"begin_{scope}"], arguments)
            cursor.nextset()
            before = values.dumps({name: value for name, value, _ in await cursor.fetchall()})
            cursor.nextset()
            [(self.is_direct,)] = await cursor.fetchall()
            with self.as_it_stands(self.is_direct) as connection:
                yield connection
                if own:
                    undo = False
                    await self._end_durably(SQL["commit_own" if keep else "roll_back_and_await_standby"])
                elif keep:
                    undo = False
                    await cursor.execute(SQL["commit_nested"], {"settings": before})
        finally:
            if undo:
                with suppress(psycopg.Error):  # the connection was lost, or its transaction had failed before
                    await cursor.execute(SQL[f"roll_back_{scope}"], None)

    @contextmanager
    def as_it_stands(self, is_direct: bool) -> Iterator[Connection]:
        """Use the connection with no savepoint, and whatever settings it has."""
        threshold = self.driver.prepare_threshold
        if not is_direct:  # A prepared statement would stay on a session that other clients get.
            self.driver.prepare_threshold = None
        try:
            yield cast(Connection, self)
        except _NO_SCHEMA as error:
            info = self.driver.info
            raise Unavailable(
                "schema_missing",
                f'The role "{info.user}" finds no Turnout schema in the database "{info.dbname}". '
                "Run `turnout migrate` with TURNOUT_DATABASE_URL set to it, and grant the role its use.",
            ) from error
        finally:
            self.driver.prepare_threshold = threshold

    async def _end_durably(self, ending: bytes) -> None:
        """End the transaction, and wait for the standby again each time that the wait is cancelled."""
        statements = [ending]

        def on_notice(notice: Diagnostic) -> None:
            if is_cancelled_wait(notice):
                statements.append(SQL["await_standby_again"])

        self.driver.add_notice_handler(on_notice)
        try:
            while statements:
                await self.cursor(client_binds=True).execute(statements.pop(), None)
        finally:
            self.driver.remove_notice_handler(on_notice)

    @asynccontextmanager
    async def beside(self) -> AsyncIterator["Borrowed"]:
        """Open a second connection like this one, for what must not wait for the application's commit."""
        info = self.driver.info
        options: Any = {"autocommit": True, "prepare_threshold": None, "password": info.password or None}
        if isinstance(self.driver, psycopg.AsyncConnection):
            async with await psycopg.AsyncConnection.connect(info.dsn, **options) as second:
                yield Borrowed(second)
        else:
            with psycopg.connect(info.dsn, **options) as blocking:
                yield Borrowed(blocking)


class _Blocking:
    """A blocking cursor with an async cursor's methods."""

    def __init__(self, cursor: psycopg.Cursor[Any]) -> None:
        self._cursor = cursor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._cursor.close()

    async def execute(self, query: bytes, arguments: Any) -> Self:
        self._cursor.execute(query, arguments)
        return self

    async def fetchall(self) -> list[Any]:
        return self._cursor.fetchall()
