"""A service and its HTTP server inside the test's own process, and the database's clock."""

import asyncio
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from unittest.mock import patch

import msgspec
import psycopg
import pytest
from psycopg import sql

from turnout import AsyncClient, wire
from turnout.service.core import open_service
from turnout.store.connections import notifications

ADMIN = wire.Token("00000000-0000-0000-0000-000000000001", "owner", ["admin"], None, datetime.now(UTC))


class Clock:
    """`turnout.clock()`, which goes on ticking from wherever it is moved to."""

    def __init__(self, connection):
        self._connection = connection
        self._ahead = 0.0

    def now(self):
        return self._connection.execute("SELECT clock()").fetchone()[0]

    def advance(self, seconds):
        """Also wakes every sweeper, in any process."""
        self._ahead += seconds
        self._connection.execute(
            sql.SQL(
                "CREATE OR REPLACE FUNCTION clock() RETURNS timestamptz LANGUAGE sql VOLATILE"
                " RETURN clock_timestamp() + make_interval(secs => {})"
            ).format(self._ahead)
        )
        self._connection.execute("SELECT pg_notify(%s, %s)", (notifications.WORK, notifications.DUE))

    def move_to(self, moment):
        self.advance((moment - self.now()).total_seconds())


@pytest.fixture
def db(database):
    """A connection for a test's own SQL, in autocommit."""
    with psycopg.connect(database, autocommit=True, options="-c search_path=turnout") as connection:
        yield connection


@pytest.fixture
def clock(db):
    return Clock(db)


@pytest.fixture
async def service(database):
    """Its sweeper runs, and has seen the database, so leases get no grace."""
    async with open_service(database) as service:
        await service.sweeper.sweep()
        yield service


@pytest.fixture(scope="session")
def shared_app():
    """Litestar is slow to import, and to build an application. Most tests do without it."""
    from turnout.api.app import create_app

    return create_app()


@pytest.fixture
async def server_url(service, shared_app):
    from turnout.api.server import listen, serving, url_of

    with listen("127.0.0.1", 0) as listening:
        url = url_of(listening)
        async with AsyncExitStack() as stack:
            with patch("turnout.api.server.create_app", return_value=shared_app):
                await stack.enter_async_context(serving(service, listening))
            yield url


@pytest.fixture
async def admin_token(service):
    return await new_token(service, "admin")


@pytest.fixture
async def http(server_url, admin_token):
    """Plain HTTP, as an admin."""
    import httpx

    headers = {"Authorization": f"Bearer {admin_token}"}
    async with httpx.AsyncClient(
        base_url=server_url, headers=headers, timeout=60, verify=False, trust_env=False
    ) as http:
        yield http


@pytest.fixture
async def api(server_url, admin_token):
    """The typed client, as an admin."""
    async with AsyncClient(server_url, admin_token) as client:
        yield client


async def new_token(service, role, queues=None):
    return (await service.tokens.create(ADMIN, wire.CreateToken(f"{role}-1", [role], queues))).token


async def eventually(condition, timeout=30):
    """The first true value of `condition()`, which may be a coroutine. The loop runs meanwhile."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value := await value if asyncio.iscoroutine(value) else value:
            return value
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        await asyncio.sleep(0.01)


def plain(stored):
    """The service hands stored values on unparsed."""
    return msgspec.json.decode(msgspec.json.encode(stored))


async def publish(service, nodes, name="flow", **fields):
    definition = {"name": name, **fields, "nodes": nodes}
    return await service.workflows.publish(ADMIN, msgspec.json.encode(definition), None)


async def start(service, input=None, workflow="flow", **fields):
    [run] = await service.runs.start(ADMIN, [wire.StartRun(workflow, input, **fields)])
    return run


async def claim(service, **fields):
    return await service.work.claim(ADMIN, wire.ClaimWork(**fields))


async def next_claim(service, **fields):
    [one] = await claim(service, wait=30, **fields)
    return one


async def submit(service, held, output=None, **fields):
    return await service.work.submit(ADMIN, held.id, wire.Submit(held.token, output, **fields))


async def fail(service, held, error="It broke.", **fields):
    return await service.work.fail(ADMIN, held.id, wire.Fail(held.token, error, **fields))


async def renew(service, held, **fields):
    return await service.work.renew(ADMIN, held.id, wire.Renew(held.token, **fields))


async def ended(service, run):
    run = await service.runs.get(run.id, wait=60)
    assert run.ended, run.waiting_on
    return run
