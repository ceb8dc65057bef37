"""The ways from a system's processes to its database. Each is a context that gives a `Route`."""

import ctypes
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psutil
import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.benchmarks.environments.relay import relay_to
from tests.operations.pooler import pgbouncer

ROUND_TRIP_SECONDS = 0.002


@dataclass(frozen=True)
class Route:
    url: str
    bypass: str  # the same database, with nothing in between
    pooled: bool = False
    round_trips: ctypes.c_uint64 | None = None  # so far, on all connections together


@contextmanager
def direct(database, meter):
    yield Route(database, database)


@contextmanager
def relayed(database, meter):
    parts = conninfo_to_dict(database)
    with relay_to(f"{parts['host']}/.s.PGSQL.{parts['port']}", ROUND_TRIP_SECONDS) as (port, pid, count):
        meter.watch("proxy", pid)
        yield Route(
            f"postgresql://{parts['user']}@127.0.0.1:{port}/{parts['dbname']}", database, round_trips=count
        )


@contextmanager
def pooled(database, meter):
    with ExitStack() as stack:
        try:
            url = stack.enter_context(pgbouncer(database))
        except pytest.skip.Exception as missing:
            raise FileNotFoundError(missing.msg) from None
        [pooler] = psutil.Process().children()
        meter.watch("proxy", pooler.pid)
        yield Route(url, database, pooled=True)
