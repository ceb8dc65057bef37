"""Guarded batches whose statement is late, or whose connection is lost."""

import psycopg
import pytest
from msgspec.structs import replace

from tests.support.jobs import WORKER, Jobs
from tests.support.service import publish, start
from turnout.errors import Unavailable
from turnout.service.core import open_service
from turnout.store import queries
from turnout.store.queries import claim_plain_work
from turnout.store.write.commands import Demand, Take

JOB = {"kind": "task", "name": "job"}


@pytest.fixture
async def service(database, monkeypatch):
    """With no sweeper. Its guards allow for any stall of the machine, and it has seen the clock and lanes."""
    monkeypatch.setattr("turnout.store.write.guarded.batch.SLACK_SECONDS", 60)
    async with open_service(database, sweep=False) as service:
        await publish(service, {"a": JOB})
        await Jobs(service).claim()
        yield service


@pytest.fixture
def unsent(monkeypatch):
    """A guarded claim loses its connection, and its arguments are kept here."""
    kept = []

    async def lose(connection, *arguments):
        kept.append(arguments)
        raise psycopg.OperationalError("the connection is lost")

    monkeypatch.setattr(queries, "claim_plain_work", lose)
    return kept


def take():
    return Take(Demand(replace(WORKER, key="k"), by_worker=True))


async def test_a_claim_that_arrives_after_its_replay_takes_nothing(service, unsent, clock, db):
    await start(service)
    await start(service)
    await service.store.commit(command := take(), patience=60)
    clock.advance(61)
    await service.store.using(lambda connection: claim_plain_work(connection, *unsent[0]), by_key=True)
    claimed = db.execute("SELECT run_id::text FROM work WHERE state = 'claimed'").fetchall()
    assert claimed == [(command.claims[0].work.run_id,)]


async def test_a_command_that_is_out_of_patience_is_not_replayed(service, unsent):
    """Its replay would wait for a connection for as long again."""
    with pytest.raises(Unavailable):
        await service.store.commit(take(), patience=0)
    assert len(unsent) == 1
