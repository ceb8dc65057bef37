"""`chain` and `jobs` with Postgres across a network and on a slow disk."""

import time
from statistics import median

import psycopg

from tests.benchmarks.environments.routes import ROUND_TRIP_SECONDS
from tests.benchmarks.environments.slow_disk import FLUSH_SECONDS
from tests.benchmarks.jobs import rates
from tests.benchmarks.payloads import WrongResult

_SAMPLES = 50


async def cloud_chain(system, scale):
    return await rates.chain(system, scale, "cloud chain")


async def cloud_jobs(system, scale):
    return await rates.jobs(system, scale, "cloud jobs")


async def cloud_delays(system, scale):
    """The delays as a client finds them, which proves that they are in force."""
    return [
        _delay(system, "cloud, a round trip", system.database, "SELECT", ROUND_TRIP_SECONDS),
        _delay(
            system,
            "cloud, a commit",
            system.route.bypass,
            "SELECT pg_logical_emit_message(true, 'benchmark', '')",
            FLUSH_SECONDS,
        ),
    ]


def _delay(system, name, url, statement, least):
    times = []
    with psycopg.connect(url, autocommit=True) as connection:
        for _ in range(_SAMPLES):
            began = time.perf_counter()
            connection.execute(statement)
            times.append(time.perf_counter() - began)
    if median(times) < least:
        raise WrongResult(f"{name} took {median(times):.4f} s, and should take at least {least} s.")
    return system.meter.figure(name, median(times) * 1000, "ms", _SAMPLES)
