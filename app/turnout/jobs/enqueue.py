"""`enqueue`: starting a task or a workflow with its whole input."""

from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeAlias, Unpack, overload

from turnout.jobs import orders
from turnout.jobs.backends import Backend, Order, backend_for, is_async
from turnout.jobs.enqueuer import StartOptions

Target: TypeAlias = Callable[..., Any] | str


class _AsyncConnection(Protocol):
    """psycopg's, or SQLAlchemy's connection or session."""

    async def commit(self) -> None: ...


@overload
def enqueue(  # type: ignore[overload-overlap]
    target: Target, input: object = None, *, connection: _AsyncConnection, **options: Unpack[StartOptions]
) -> Coroutine[Any, Any, str]: ...
@overload
def enqueue(
    target: Target, input: object = None, *, connection: object = None, **options: Unpack[StartOptions]
) -> str: ...
def enqueue(
    target: Target, input: object = None, *, connection: object = None, **options: Unpack[StartOptions]
) -> str | Coroutine[Any, Any, str]:
    """Start a task or a workflow, when the connection's transaction commits. Gives the run's id.

    `target` is a `@task` function, or the name of a workflow or a task. `connection` is psycopg's, Django's
    or SQLAlchemy's; with an async one, await the call. A refusal leaves the transaction usable.
    """
    for unknown in options.keys() - StartOptions.__optional_keys__:
        raise TypeError(f"enqueue() got an unexpected keyword argument {unknown!r}")
    order, backend = orders.of_target(target, input, options), backend_for(connection)
    return _start_async(backend, order) if is_async(connection) else backend.start([order])[0]


async def _start_async(backend: Backend, order: Order) -> str:
    return (await backend.astart([order]))[0]
