"""Group commit: the commands that arrive while one transaction is in flight share the next."""

import asyncio
import logging
import random
import time
from collections import deque
from collections.abc import Coroutine
from typing import Any, TypeVar

import psycopg

from turnout import limits
from turnout.store.connections.pools import (
    PATIENCE_SECONDS,
    Pool,
    cancel_and_wait,
    is_storage_failure,
    unavailable,
)
from turnout.store.tables.plans import Plans
from turnout.store.tally import Tally
from turnout.store.write.batch import Batch
from turnout.store.write.commands import Command

log = logging.getLogger(__name__)
T = TypeVar("T")

# Commands wait in shards, by run. With two, Python prepares one batch while Postgres writes the other.
SHARDS = 2
MOST_ALONE = 2  # how many commands may each have a transaction of their own at once
_BATCH_COMMANDS = 500
_BATCH_BYTES = 16 * limits.MIB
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
        self._shards: list[deque[Command[Any]]] = [deque() for _ in range(SHARDS)]
        self._draining = [False] * SHARDS
        self._room_alone = asyncio.Semaphore(MOST_ALONE)
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False
        self._storage_failure: tuple[float, Exception] | None = None

    def storage_failure(self, within: float) -> Exception | None:
        """Return the error of a transaction that lacked disk or the like in the last `within` seconds."""
        at, error = self._storage_failure or (0, None)
        return error if time.monotonic() - at < within else None

    async def commit(self, command: Command[T], patience: float = PATIENCE_SECONDS) -> T:
        """Return once the command's effects are durable. After `patience` seconds, its outcome is unknown."""
        command.done = asyncio.get_running_loop().create_future()
        command.give_up_at = time.monotonic() + patience
        self._enqueue([command])
        await command.done
        return command.result

    async def close(self) -> None:
        self._closed = True
        await cancel_and_wait(*self._tasks)

    def _enqueue(self, commands: list[Command[Any]]) -> None:
        for command in () if self._closed else commands:
            if command.alone:
                self._spawn(self._try_alone(command))
                continue
            number = int(command.run_id[-1], 16) % SHARDS if command.run_id else int(self._draining[0])
            self._shards[number].append(command)
            if not self._draining[number]:
                self._draining[number] = True
                self._spawn(self._drain(number))

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _drain(self, number: int) -> None:
        shard = self._shards[number]
        while shard:
            commands: list[Command[Any]] = []
            weight = 0
            while shard and len(commands) < _BATCH_COMMANDS and weight < _BATCH_BYTES:
                commands.append(shard.popleft())
                weight += commands[-1].weight
            await self._try(commands)
            # Those who were just answered get their chance to join the next batch.
            await asyncio.sleep(0)
        self._draining[number] = False

    async def _try_alone(self, command: Command[Any]) -> None:
        async with self._room_alone:
            await self._try([command])

    async def _try(self, commands: list[Command[Any]]) -> None:
        commands = [command for command in commands if not command.done.done()]
        if not commands:
            return
        began, lock_wait = time.perf_counter(), None if commands[0].alone else _BATCH_LOCK_WAIT
        try:
            async with self._pool.connection() as connection:
                async with connection.transaction():
                    batch = Batch(connection, self._plans, lock_wait)
                    answered, busy = await batch.run(commands)
                if connection.wait_cancelled:
                    await connection.await_standby()
        except Exception as error:
            self._recover(commands, error)
            return
        self._tally.timed(time.perf_counter() - began)
        self._tally.add(batch)
        for command in answered:
            _answer(command, command.refusal)
        self._retry_later(busy)

    def _recover(self, commands: list[Command[Any]], error: Exception) -> None:
        """Retry or refuse the commands of a transaction that failed."""
        if is_storage_failure(error):
            self._storage_failure = time.monotonic(), error.with_traceback(None)
        if _connection_failed(error):
            for command in commands:
                command.maybe_committed = True
                if time.monotonic() > command.give_up_at:
                    _answer(command, unavailable(error))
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
            asyncio.get_running_loop().call_later(pause, self._enqueue, waiting)


def _connection_failed(error: Exception) -> bool:
    """Return whether the error leaves the commit in doubt. Any other has rolled the transaction back."""
    if isinstance(
        error, psycopg.errors.IdleInTransactionSessionTimeout | psycopg.errors.ReadOnlySqlTransaction
    ):
        return True
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P"))


def _answer(command: Command[Any], error: Exception | None) -> None:
    if command.done.done():
        return
    if error is None:
        command.done.set_result(None)
    else:
        command.done.set_exception(error)
