"""Recycle Django's connections around each attempt, as Django does around a request.

A connection belongs to a thread. A sync task has one to itself, and an async task is lent one for its calls
of the ORM and of `sync_to_async`, which would otherwise queue on one thread for the whole process.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from asgiref.sync import SyncToAsync, ThreadSensitiveContext
from django.core.cache import close_caches
from django.db import Error, connections

from turnout.hooks import Attempt

T = TypeVar("T")
log = logging.getLogger(__name__)


class _LentThread(ThreadPoolExecutor):
    """A thread for one attempt at a time. An attempt that sends it nothing pays nothing for it."""

    def __init__(self) -> None:
        super().__init__(1, "turnout-django")
        self.context = ThreadSensitiveContext()
        self.used = False
        SyncToAsync.context_to_thread_executor[self.context] = self

    def submit(self, fn: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        if not self.used:
            self.used = True
            super().submit(_recycle)
        return super().submit(fn, *arguments, **options)

    async def finish(self) -> None:
        """Wait for the attempt's calls, as those outlive a cancel."""
        if self.used:
            await asyncio.wrap_future(super().submit(_recycle))
            self.used = False


_idle: list[_LentThread] = []


async def lend_thread(_: Attempt) -> AsyncIterator[None]:
    thread = _idle.pop() if _idle else _LentThread()
    lent = SyncToAsync.thread_sensitive_context.set(thread.context)
    try:
        yield
    finally:
        SyncToAsync.thread_sensitive_context.reset(lent)
        await thread.finish()
        _idle.append(thread)


def recycle_connections(attempt: Attempt) -> Iterator[None]:
    if not attempt.is_async:
        _recycle()
    try:
        yield
    finally:
        if not attempt.is_async:
            _recycle()
        close_caches()


def _recycle() -> None:
    """Close this thread's connections that are old, broken or pooled. It never fails the attempt."""
    for connection in connections.all(initialized_only=True):
        connection.queries_log.clear()
        try:
            connection.close_if_unusable_or_obsolete()
        except Error as error:
            log.warning("Closing the connection %r failed: %s", connection.alias, error)
        if connection.in_atomic_block:  # It was left open, and Django would never connect again.
            del connections[connection.alias]
