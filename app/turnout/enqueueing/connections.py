"""From an application's connection to psycopg's."""

import sys
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import Any

import psycopg

from turnout.enqueueing.start import start, start_async
from turnout.errors import Invalid
from turnout.jobs.backends import Order


def start_on(connection: Any, orders: Sequence[Order]) -> list[str] | Coroutine[Any, Any, list[str]]:
    if isinstance(connection, psycopg.Connection):
        return start(connection, orders)
    if isinstance(connection, psycopg.AsyncConnection):
        return start_async(connection, orders)
    if hasattr(connection, "ensure_connection"):  # Django
        connection.validate_thread_sharing()
        connection.validate_no_broken_transaction()
        connection.ensure_connection()
        with connection.wrap_database_errors:
            return start(_psycopg(connection.connection), orders)
    if _is(connection, "sqlalchemy.ext.asyncio", "async_scoped_session") or _is(
        connection, "sqlalchemy.orm", "scoped_session"
    ):
        return start_on(connection(), orders)
    if hasattr(connection, "run_sync"):
        running: Coroutine[Any, Any, list[str]] = connection.run_sync(partial(start_on, orders=orders))
        return running
    if _is(connection, "sqlalchemy.orm", "Session"):
        return start_on(connection.connection(), orders)
    if _is(connection, "sqlalchemy.engine", "Connection"):
        return _on_sqlalchemy(connection, orders)
    raise _unsupported(connection)


def _on_sqlalchemy(connection: Any, orders: Sequence[Order]) -> list[str]:
    from sqlalchemy.util import await_only

    if not connection.in_transaction():
        connection.begin()  # or else its commit() would not reach the database
    driver = connection.connection.driver_connection
    if isinstance(driver, psycopg.AsyncConnection):
        return await_only(start_async(driver, orders))
    return start(_psycopg(driver), orders)


def _is(connection: object, module: str, name: str) -> bool:
    """Check the class of a connection, without importing a library that the application does not use."""
    return isinstance(connection, getattr(sys.modules.get(module), name, ()))


def _psycopg(driver: object) -> psycopg.Connection[Any]:
    if not isinstance(driver, psycopg.Connection):
        raise _unsupported(driver)
    return driver


def _unsupported(connection: object) -> Invalid:
    kind = type(connection)
    return Invalid(
        "unsupported_connection",
        f"enqueue cannot use a {kind.__module__}.{kind.__qualname__}. It needs psycopg 3: "
        "its own connection, Django's, or SQLAlchemy's Connection or Session (postgresql+psycopg://).",
    )
