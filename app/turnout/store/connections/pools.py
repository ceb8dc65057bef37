"""Pools of connections, their session settings, and riding out a lost connection."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.errors import DiskFull, ReadOnlySqlTransaction
from psycopg.rows import TupleRow
from psycopg_pool import AsyncConnectionPool

from turnout.errors import Unavailable
from turnout.store.connections.session import OnStandby, Session

T = TypeVar("T")
Connection: TypeAlias = psycopg.AsyncConnection[TupleRow]
Pool: TypeAlias = AsyncConnectionPool[Session]

PATIENCE_SECONDS = 5.0
STALL_SECONDS = 15
LOCK_WAIT = "2s"
_CANCEL_AGAIN_SECONDS = 1

_SESSION = {
    "search_path": "turnout",
    "jit": "off",
    "synchronous_commit": "on",
    "client_min_messages": "warning",  # A commit that gave up on its standby says so only in a warning.
    "default_transaction_isolation": "read committed",
    # A frozen or cut-off process must not hold its locks for long.
    "lock_timeout": LOCK_WAIT,
    "idle_in_transaction_session_timeout": f"{STALL_SECONDS}s",
    "tcp_user_timeout": "15s",
}
# Lists and searches differ with each filter, so each is planned for its own values.
AD_HOC = {"plan_cache_mode": "force_custom_plan"}
# Transitions only look rows up by key. They are planned once, and since a table may have been empty
# then, the plans that would only suit a small table are ruled out.
BY_KEY = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_memoize": "off",
    "enable_material": "off",
}
_CLIENT = {
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "application_name": "turnout",
}


def conninfo(url: str) -> str:
    """Return the connection string. It omits the session's settings, which a pooler refuses or drops."""
    return make_conninfo("", **{**_CLIENT, **conninfo_to_dict(url), "client_encoding": "UTF8"})


async def open_session(url: str, planning: Mapping[str, str] = AD_HOC) -> Session:
    session = await Session.connect(conninfo(url), autocommit=True)
    await session.take({**_SESSION, **planning})
    return session


def make_pool(url: str, planning: Mapping[str, str], size: int) -> Pool:
    return AsyncConnectionPool(
        conninfo(url),
        connection_class=Session,
        configure=lambda session: session.take({**_SESSION, **planning}),
        kwargs={"autocommit": True, "prepare_threshold": 0},
        min_size=1,
        max_size=size,
        open=False,
        timeout=PATIENCE_SECONDS,
        # The pool's own retries back off for minutes. So it gives up early, and `check` starts it afresh.
        reconnect_timeout=1,
        reconnect_failed=AsyncConnectionPool.check,
    )


async def persist(pool: Pool, action: Callable[[Connection], Awaitable[T]]) -> T:
    """Run an action that is safe to repeat, on another connection if the first has died.

    A write may be a repeat that finds its work done, by a commit that the synchronous standby still lacks.
    So after any write, this waits for the standby.
    """
    give_up = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            async with pool.connection() as connection:
                result = await action(connection)
                if connection.meant_to_write or connection.wait_cancelled:
                    await connection.await_standby()
                return result
        except (psycopg.OperationalError, ReadOnlySqlTransaction) as error:
            if time.monotonic() > give_up:
                raise unavailable(error) from error
            await asyncio.sleep(0.05)


async def cancel_and_wait(*tasks: asyncio.Future[Any]) -> None:
    """Cancel the tasks until they have ended, and raise the error of any that failed.

    Once is not enough. On Python 3.11 a pool loses a cancellation that comes together with the connection
    that it was waiting for, and a task that tidies up may be waiting for a database that does not answer.
    """
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=_CANCEL_AGAIN_SECONDS)
    for task in tasks:
        if not task.cancelled():
            task.result()


def unavailable(error: Exception | None = None) -> Unavailable:
    return Unavailable("database_unavailable", f"The database {trouble(error)}. Try again shortly.")


def trouble(error: Exception | None) -> str:
    """Describe an error, to complete the sentence "The database ...". Anyone may be shown it."""
    match error:
        case OnStandby():
            return "is a read-only standby, and Turnout needs the primary"
        case ReadOnlySqlTransaction():
            return "is read-only"
        case DiskFull():
            return "has a full disk"
        case psycopg.Error(sqlstate=code) if is_storage_failure(error):
            return f"cannot write ({type(error).__name__}, SQLSTATE {code})"
    return "is busy or cannot be reached"


def is_storage_failure(error: Exception) -> bool:
    """Whether Postgres has run out of some resource, or met an I/O error."""
    return isinstance(error, psycopg.Error) and (error.sqlstate or "").startswith(("53", "58"))


def first_line(error: Exception) -> str:
    """Return the first line of an error's message, for the log."""
    return str(error).partition("\n")[0]
