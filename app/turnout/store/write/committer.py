"""Group commit: the commands that arrive while one transaction is in flight share the next."""

import asyncio
import logging
import random
import time
from collections.abc import Coroutine
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

import psycopg

from turnout.store.connections.pools import (
    PATIENCE_SECONDS,
    Pool,
    cancel_and_wait,
    is_storage_failure,
    unavailable,
)
from turnout.store.tables.plans import Plans
from turnout.store.tally import Tally
from turnout.store.write.announcer import Announcer
from turnout.store.write.backlog import Backlog
from turnout.store.write.batch import Batch
from turnout.store.write.commands import Command, Take
from turnout.store.write.guarded.batch import SLACK_SECONDS
from turnout.store.write.guarded.routes import KINDS, batch_for
from turnout.store.write.last_seen import LastSeen

log = logging.getLogger(__name__)
T = TypeVar("T")

_MOST_ALONE = 2  # how many commands may each have a transaction of their own at once
_MOST_BATCHES = 4  # in flight at once, besides those
CONNECTIONS = _MOST_BATCHES + _MOST_ALONE + 1  # The last is the announcer's.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.1
_PAUSE_PER_COMMAND = 0.0001
_CLASHES = (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected, psycopg.errors.UniqueViolation)
_CLASH_TRIES = 20
_BATCH_LOCK_WAIT = "100ms"  # A command that has to wait longer does so alone.


class Committer:
    def __init__(self, pool: Pool, plans: Plans, tally: Tally) -> None:
        self._pool = pool
        self._plans = plans
        self._tally = tally
        self.seen = LastSeen()
        self.announcer = Announcer(pool)
        self._backlogs = {
            (kind, shard): Backlog(overlaps=not kind.locks)
            for kind in KINDS
            for shard in range(1 + kind.locks)
        }
        self._room = asyncio.Semaphore(_MOST_BATCHES)
        self._room_alone = asyncio.Semaphore(_MOST_ALONE)
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False
        self._storage_failure: tuple[float, Exception] | None = None

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()  # On Python 3.11 that takes a system call.

    def storage_failure(self, within: float) -> Exception | None:
        """Return the error of a transaction that lacked disk or the like in the last `within` seconds."""
        at, error = self._storage_failure or (0, None)
        return error if time.monotonic() - at < within else None

    async def commit(self, command: Command[T], patience: float = PATIENCE_SECONDS) -> T:
        """Return once the command's effects are durable. After `patience` seconds, its outcome is unknown."""
        command.done = self._loop.create_future()
        command.give_up_at = time.monotonic() + patience
        self._enqueue([command])
        await command.done
        if command.unmet is not None:
            await self.commit(rest := Take(command.unmet), patience)
            command.claims = rest.claims
        return command.result

    async def close(self) -> None:
        self._closed = True
        await cancel_and_wait(*self._tasks)
        await self.announcer.close()

    def _enqueue(self, commands: list[Command[Any]]) -> None:
        for command in () if self._closed else commands:
            if command.alone:
                self._spawn(self._try_alone(command))
                continue
            kind, shard = batch_for(command, self.seen), 0
            if kind.locks:  # These are sharded by run, so that they do not find each other's trees busy.
                first_is_busy = bool(self._backlogs[kind, 0].in_flight)
                shard = int(command.run_id[-1], 16) % 2 if command.run_id else first_is_busy
            (backlog := self._backlogs[kind, shard]).waiting.append(command)
            if not backlog.is_due:
                backlog.is_due = True
                self._loop.call_soon(self._dispatch, kind, backlog)

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _dispatch(self, kind: type[Batch], backlog: Backlog) -> None:
        backlog.is_due = False
        while not self._closed and (commands := backlog.next_batch(kind.expected(self.seen))):
            self._spawn(self._fly(kind, backlog, commands))

    async def _fly(self, kind: type[Batch], backlog: Backlog, commands: list[Command[Any]]) -> None:
        try:
            async with self._room:
                await self._try(kind, commands)
            # Those who were just answered get their chance to join the next batch.
            await asyncio.sleep(0)
        finally:
            backlog.in_flight.remove(commands)
            self._dispatch(kind, backlog)

    async def _try_alone(self, command: Command[Any]) -> None:
        async with self._room_alone:
            await self._try(Batch, [command])

    async def _try(self, kind: type[Batch], commands: list[Command[Any]]) -> None:
        commands = [command for command in commands if not command.done.done()]
        if not commands:
            return
        began, lock_wait = time.perf_counter(), None if commands[0].alone else _BATCH_LOCK_WAIT
        try:
            async with self._pool.connection() as connection:
                batch = kind(connection, self._plans, self.seen, lock_wait)
                async with connection.transaction() if kind.locks else nullcontext():
                    answered, left = await batch.run(commands)
                if connection.wait_cancelled:
                    await connection.await_standby()
        except Exception as error:
            (self._recover if kind.locks else self._recover_with_locks)(commands, error)
            return
        if answered or kind.locks:
            self._tally.timed(time.perf_counter() - began)
            self._tally.add(batch)
            self.seen.hold(batch.held)
            self.announcer.post(batch.announcement)
        for command in answered:
            _answer(command, command.refusal)
        (self._retry_later if kind.locks else self._take_to_locks)(left)

    def _take_to_locks(self, commands: list[Command[Any]]) -> None:
        for command in commands:
            command.guardable = False
        self._enqueue(commands)

    def _recover_with_locks(self, commands: list[Command[Any]], error: Exception) -> None:
        """Replay a guarded batch's commands. A statement that may be on its way must first go stale."""
        if not isinstance(error, psycopg.Error):
            log.error("A guarded batch failed, so its commands are replayed with locks.", exc_info=error)
        _leave_in_doubt(commands, error)
        pause = SLACK_SECONDS if _connection_failed(error) else 0
        self._loop.call_later(pause, self._enqueue, commands)

    def _recover(self, commands: list[Command[Any]], error: Exception) -> None:
        """Retry or refuse the commands of a transaction that failed."""
        if is_storage_failure(error):
            self._storage_failure = time.monotonic(), error.with_traceback(None)
        if _connection_failed(error):
            _leave_in_doubt(commands, error)
            self._retry_later(commands)
        elif len(commands) > 1:
            # The batch has rolled back. One by one, only the member at fault gets the error.
            for command in commands:
                command.alone = True
            self._enqueue(commands)
        elif isinstance(error, _CLASHES) and (commands[0].tries < _CLASH_TRIES or not commands[0].alone):
            commands[0].alone = commands[0].maybe_committed = True
            self._retry_later(commands)
        else:
            _answer(commands[0], unavailable(error) if isinstance(error, psycopg.OperationalError) else error)

    def _retry_later(self, commands: list[Command[Any]]) -> None:
        now = time.monotonic()
        for command in commands:
            command.tries += 1
            if now > command.give_up_at:
                _answer(command, unavailable())
        if waiting := [command for command in commands if not command.done.done()]:
            tries = min(min(command.tries for command in waiting), 50)
            # Finding a tree busy costs something for each command, so many of them ask less often.
            first = max(_FIRST_PAUSE, len(waiting) * _PAUSE_PER_COMMAND)
            pause = max(min(_FIRST_PAUSE * 1.2**tries, _LONGEST_PAUSE), first) * random.uniform(0.5, 1.5)
            self._loop.call_later(pause, self._enqueue, waiting)


def _connection_failed(error: Exception) -> bool:
    """Return whether the error leaves the commit in doubt. Any other has rolled the transaction back."""
    if isinstance(
        error, psycopg.errors.IdleInTransactionSessionTimeout | psycopg.errors.ReadOnlySqlTransaction
    ):
        return True
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P"))


def _leave_in_doubt(commands: list[Command[Any]], error: Exception) -> None:
    """Note that these commands may have committed, and give up on those that are out of patience."""
    for command in commands:
        command.maybe_committed = True
        if time.monotonic() > command.give_up_at:
            _answer(command, unavailable(error))


def _answer(command: Command[Any], error: Exception | None) -> None:
    if command.done.done():
        return
    if error is None:
        command.done.set_result(None)
    else:
        command.done.set_exception(error)
