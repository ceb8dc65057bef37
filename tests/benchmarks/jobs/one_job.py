"""One job at a time on an idle system: its time, and its round trips to Postgres.

The trips are those of every process. Each figure is a median, which leaves out the odd heartbeat.
"""

import asyncio
import time
from functools import partial
from statistics import median

import psycopg

from tests.benchmarks.jobs.latency import rest, samples
from tests.benchmarks.payloads import expect, hop, make_values
from tests.benchmarks.systems import turnout_tasks

_WARM_UP = 12  # Enough for psycopg to prepare each statement, on each connection in use.
_QUIET_SECONDS = 0.03
_COMPLETED = "SELECT FROM turnout.runs WHERE id = %s AND status = 'completed'"


async def one_job(system, scale):
    async def sample(value):
        began = _milliseconds()
        output = turnout_tasks.hop.enqueue(value).result(timeout=30)
        milliseconds = _milliseconds() - began
        expect(output, hop(value))
        return {"one job": milliseconds}

    return await _medians(system, sample, "ms", samples(40, scale))


async def one_job_trips(system, scale):
    trips = system.route.round_trips

    async def unwatched(value):
        """The relay's delay lets the observer see the commit before the worker does."""
        began = trips.value
        job = turnout_tasks.hop.enqueue(value)
        while not observer.execute(_COMPLETED, [job.id]).rowcount:
            await asyncio.sleep(0)
        stored = trips.value
        quiet = await _when_quiet(trips)
        expect(job.result(timeout=30), hop(value))
        return {
            "one job, until its result is stored": stored - began,
            "one job, until all is quiet": quiet - began,
            "one job, reading its stored result": trips.value - quiet,
        }

    async def awaited(value):
        began = trips.value
        expect(turnout_tasks.hop.enqueue(value).result(timeout=30), hop(value))
        answered = trips.value
        await _when_quiet(trips)
        return {"one job, until a waiting caller has its result": answered - began}

    count = samples(15, scale)
    with psycopg.connect(system.route.bypass, autocommit=True) as observer:
        figures = await _medians(system, unwatched, "round trips", count)
    return figures + await _medians(system, awaited, "round trips", count)


async def enqueue(system, scale):
    return await _enqueues(system, "enqueue", _milliseconds, "ms", samples(60, scale))


async def enqueue_trips(system, scale):
    read = partial(getattr, system.route.round_trips, "value")
    return await _enqueues(system, "enqueue's trips", read, "round trips", samples(9, scale))


async def _enqueues(system, name, read, unit, count):
    """The call alone, in an open transaction: `BEGIN` and `COMMIT` are the application's own."""

    async def sample(value):
        with connection.transaction():
            before = read()
            result = system.enqueue_in(connection, value)
            cost = read() - before
        expect(await result(), hop(value))
        return {name: cost}

    with psycopg.connect(system.database, autocommit=True) as connection:
        return await _medians(system, sample, unit, count)


async def _medians(system, sample, unit, count):
    """`sample` takes a value, and gives its figures by name."""
    taken = []
    for value in make_values(_WARM_UP + count):
        await rest()
        taken.append(await sample(value))
    return [
        system.meter.figure(name, median(each[name] for each in taken[_WARM_UP:]), unit, count)
        for name in taken[0]
    ]


async def _when_quiet(trips):
    seen = None
    while seen != trips.value:
        seen = trips.value
        await asyncio.sleep(_QUIET_SECONDS)
    return seen


def _milliseconds():
    return time.perf_counter() * 1000
