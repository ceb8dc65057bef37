"""The server's own way of starting a run, on an application's connection."""

import asyncio
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from psycopg.pq import PipelineStatus

from turnout import tasks
from turnout.definition.loader import Loaded
from turnout.definition.model.tasks import PREFIX
from turnout.definition.plan import Plan
from turnout.errors import Conflict, Invalid, NotFound
from turnout.jobs.backends import Order
from turnout.service.catalog import names
from turnout.service.catalog.tasks import registered_version
from turnout.service.collaboration.projects import refuse_unknown_projects
from turnout.service.runs.start import NewRun, Start, prepare
from turnout.store import queries
from turnout.store.connections.borrowed import Borrowed, Driver, finish
from turnout.store.connections.pools import Connection
from turnout.store.tables.lanes import Lanes
from turnout.store.tables.plans import Plans
from turnout.store.write.batch import Batch
from turnout.tasks import Task
from turnout.worker.registration import register_all, workflow_of
from turnout.worker.task_info import describe


class _Known:
    """One connection's cache of lanes and plans, with the locks that serialise its callers."""

    def __init__(self) -> None:
        self.plans = Plans(Lanes(may_add=False), in_threads=False)
        self.tasks: dict[Task, Plan] = {}
        self.lock = threading.Lock()
        self.async_lock = asyncio.Lock()


_known: WeakKeyDictionary[Driver, _Known] = WeakKeyDictionary()


def start(driver: psycopg.Connection[Any], orders: Sequence[Order]) -> list[str]:
    known = _known_of(driver)
    with known.lock:
        return [finish(_start(Borrowed(driver), known, order)) for order in orders]


async def start_async(driver: psycopg.AsyncConnection[Any], orders: Sequence[Order]) -> list[str]:
    known = _known_of(driver)
    async with known.async_lock:
        return [await _start(Borrowed(driver), known, order) for order in orders]


def _known_of(driver: Driver) -> _Known:
    if not driver.closed and driver.pgconn.pipeline_status != PipelineStatus.OFF:
        raise Invalid("unsupported_connection", "enqueue cannot be used inside `connection.pipeline()`.")
    return _known.get(driver) or _known.setdefault(driver, _Known())


async def _start(borrowed: Borrowed, known: _Known, order: Order) -> str:
    try:
        async with borrowed.transaction() as connection:
            await refuse_unknown_projects(connection, [order.request])
            new = prepare(order.request, await _plan(connection, borrowed, known, order), None)
            return await _run(connection, known, new)
    except psycopg.errors.UniqueViolation:
        if order.request.key is None:
            raise
    # Another transaction has just committed this key, which the application's snapshot may never show.
    async with borrowed.beside() as second, second.transaction(keep=False) as connection:
        if (id := await _run(connection, known, new)) == new.id:
            raise Conflict("key_reused", f'The key "{new.origin.key}" was in use a moment ago. Try again.')
        return id


async def _run(connection: Connection, known: _Known, new: NewRun) -> str:
    command = Start([new])
    command.may_wait = True
    await Batch(connection, known.plans).run([command])
    if command.refusal is not None:
        raise command.refusal
    [run] = command.result
    if isinstance(run, str):
        return run
    if new.origin.key is not None:
        await queries.mark_key(connection, workflow_id=new.plan.workflow_id, key=new.origin.key)
    return run.id


async def _plan(connection: Connection, borrowed: Borrowed, known: _Known, order: Order) -> Plan:
    task, name = order.task, order.request.workflow
    if task is None:
        stored = await queries.workflow_or_task(connection, name)
        if stored or (task := tasks.registered().get(name.removeprefix(PREFIX))) is None:
            return await _plan_by_name(connection, known, stored or name)

    workflow = _described(task)
    if task not in known.tasks:
        if (version := await registered_version(connection, workflow)) is not None:
            known.tasks[task] = await known.plans.get(connection, version)
        else:
            known.tasks[task] = await _register(borrowed, known, workflow)
    return known.tasks[task]


async def _plan_by_name(connection: Connection, known: _Known, name: str) -> Plan:
    try:
        return await names.plan_to_start(connection, known.plans, name, None)
    except NotFound as missing:
        if missing.code != "workflow_not_found":
            raise
        as_task = await names.unknown(connection, PREFIX + name)
        raise NotFound(missing.code, f"{missing.message} {as_task.message}") from None


async def _register(borrowed: Borrowed, known: _Known, workflow: Loaded) -> Plan:
    """Register a task on a second connection, or the application's would keep the catalog locked."""
    async with borrowed.beside() as second:
        await register_all(second, [workflow])
        async with second.transaction() as connection:
            version = await registered_version(connection, workflow)
            assert version is not None
            await known.plans.lanes.reload(connection)
            return await known.plans.get(connection, version)


@cache
def _described(task: Task) -> Loaded:
    return workflow_of(describe(task))
