"""Keep a test's transaction usable, whatever an attempt that runs inside it does."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import Error, connections
from django.db.backends.base.base import BaseDatabaseWrapper

_open: dict[BaseDatabaseWrapper, list[str | None]] = {}  # savepoints, the oldest first


@contextmanager
def around_attempt() -> Iterator[None]:
    with ExitStack() as stack:
        for each in connections.all(initialized_only=True) if settings.configured else ():
            if each.in_atomic_block and not each.needs_rollback:
                stack.enter_context(_undone_if_broken(each))
        yield


@contextmanager
def _undone_if_broken(connection: BaseDatabaseWrapper) -> Iterator[None]:
    """Unlike `atomic`, this keeps what was written before any other failure, as autocommit would."""
    savepoints = _open.setdefault(connection, [])
    savepoints.append(savepoint := connection.savepoint())
    try:
        yield
    finally:
        if savepoint and savepoint in savepoints:  # An overlapping attempt may have released it with its own.
            del savepoints[savepoints.index(savepoint) :]
            try:
                connection.savepoint_commit(savepoint)
            except Error:
                connection.set_rollback(False)
                connection.savepoint_rollback(savepoint)
                connection.savepoint_commit(savepoint)
