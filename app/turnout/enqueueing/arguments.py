"""From an application's arguments to a checked request, and from its connection to psycopg's."""

import sys
from collections.abc import Callable, Coroutine, Mapping
from datetime import datetime
from functools import cache, partial
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack, overload

import msgspec
import psycopg

from turnout import tasks, wire
from turnout.definition.model.tasks import PREFIX
from turnout.enqueueing.start import Order, start, start_async
from turnout.errors import Invalid
from turnout.typed_values import encode_input
from turnout.worker.annotations import Contracts

Target: TypeAlias = Callable[..., Any] | str


_contracts = cache(Contracts)


class Options(TypedDict, total=False):
    key: str | None
    priority: int
    labels: Mapping[str, str]
    start_at: datetime | None


class _RunsSync(Protocol):
    """SQLAlchemy's AsyncConnection and AsyncSession."""

    async def run_sync(self, fn: Any, *arguments: Any, **options: Any) -> Any: ...


@overload
def enqueue(  # type: ignore[overload-overlap]
    target: Target,
    input: object = None,
    *,
    connection: psycopg.AsyncConnection[Any] | _RunsSync,
    **options: Unpack[Options],
) -> Coroutine[Any, Any, str]: ...
@overload
def enqueue(
    target: Target, input: object = None, *, connection: object, **options: Unpack[Options]
) -> str: ...
def enqueue(
    target: Target, input: object = None, *, connection: object, **options: Unpack[Options]
) -> str | Coroutine[Any, Any, str]:
    """Start a task or a workflow when the connection's transaction commits. Gives the run's id.

    `target` is a `@task` function, or the name of a workflow or a task. `connection` is psycopg's, Django's
    or SQLAlchemy's; with an async one, await the call. A refusal leaves the transaction usable.
    """
    return _on(connection, order=_order(target, input, options))


def _order(target: Target, input: object, options: Options) -> Order:
    for unknown in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"enqueue() got an unexpected keyword argument {unknown!r}")
    task = None if isinstance(target, str) else tasks.task_of(target)
    try:
        request = msgspec.convert({"workflow": task.name if task else target, **options}, wire.StartRun)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_request", f"enqueue cannot use its arguments: {error}.") from None
    receiver = task or tasks.registered().get(request.workflow.removeprefix(PREFIX))
    value = _contracts(receiver).input(input) if receiver else encode_input(input, "The input")
    return Order(msgspec.structs.replace(request, input=value.data), task)


def _on(connection: Any, order: Order) -> str | Coroutine[Any, Any, str]:
    if isinstance(connection, psycopg.Connection):
        return start(connection, order)
    if isinstance(connection, psycopg.AsyncConnection):
        return start_async(connection, order)
    if hasattr(connection, "ensure_connection"):  # Django
        connection.validate_thread_sharing()
        connection.validate_no_broken_transaction()
        connection.ensure_connection()
        with connection.wrap_database_errors:
            return start(_psycopg(connection.connection), order)
    if _is(connection, "sqlalchemy.ext.asyncio", "async_scoped_session") or _is(
        connection, "sqlalchemy.orm", "scoped_session"
    ):
        return _on(connection(), order)
    if hasattr(connection, "run_sync"):
        running: Coroutine[Any, Any, str] = connection.run_sync(partial(_on, order=order))
        return running
    if _is(connection, "sqlalchemy.orm", "Session"):
        return _on(connection.connection(), order)
    if _is(connection, "sqlalchemy.engine", "Connection"):
        return _on_sqlalchemy(connection, order)
    raise _unsupported(connection)


def _on_sqlalchemy(connection: Any, order: Order) -> str:
    from sqlalchemy.util import await_only

    if not connection.in_transaction():
        connection.begin()  # or else its commit() would not reach the database
    driver = connection.connection.driver_connection
    if isinstance(driver, psycopg.AsyncConnection):
        return await_only(start_async(driver, order))
    return start(_psycopg(driver), order)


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
