"""Plain commands take one statement each, and lock only when what they assumed no longer holds."""

import asyncio

import psycopg
import pytest
from msgspec.structs import asdict, replace

from tests.support.jobs import WORKER, Jobs
from tests.support.service import ADMIN, publish, start
from turnout import values, wire
from turnout.engine.core.state import Report
from turnout.errors import Conflict
from turnout.service.core import open_service
from turnout.service.work.finish import Finish
from turnout.store.connections import notifications
from turnout.store.connections.session import Session
from turnout.store.sql import SQL
from turnout.store.write.commands import Demand, Take

JOB = {"kind": "task", "name": "job"}
NAMES = {text: name for name, text in SQL.items()}
WRITE_PATH = ("write", "lock_", "load_runs", "load_payloads", "claim", "earlier_")


@pytest.fixture
async def service(database, monkeypatch):
    """With no sweeper. Its guards allow for any stall of the machine, and it has seen the clock and lanes."""
    monkeypatch.setattr("turnout.store.write.guarded.batch.SLACK_SECONDS", 60)
    monkeypatch.setattr("turnout.engine.work.offers.SLICE_SECONDS", 60)
    monkeypatch.setattr("turnout.store.write.batch.TREE_SECONDS", 60)
    monkeypatch.setattr("turnout.store.write.batch.BATCH_SECONDS", 60)
    async with open_service(database, sweep=False) as service:
        await publish(service, {"a": {**JOB, "next": "b"}, "b": JOB})
        await Jobs(service).claim()
        yield service


@pytest.fixture
async def other(database):
    async with open_service(database, sweep=False) as service:
        yield service


@pytest.fixture
def statements(monkeypatch):
    """Call it for the statements of the write path since the last call."""
    execute, names = Session.execute, []

    async def noted(session, query, *arguments, **options):
        if isinstance(query, bytes) and NAMES.get(query, "").startswith(WRITE_PATH):
            names.append(NAMES[query])
        return await execute(session, query, *arguments, **options)

    def since():
        taken, names[:] = list(names), []
        return taken

    monkeypatch.setattr(Session, "execute", noted)
    return since


async def finish(service, held):
    report = Report(held.work.step, held.work.token, "same", values.submitted(None, ""))
    await service.store.commit(command := Finish(held.work.run_id, report, Demand(WORKER, by_worker=True)))
    return list(command.claims)


async def events(service, run):
    return [event.type for event in (await service.history.events(run.id, 0, 100)).items]


async def test_a_start_a_claim_and_each_result_take_one_statement(service, statements):
    run = await start(service, 7, key="once")
    assert statements() == ["write_guarded_starts"]
    [first] = await Jobs(service).claim()
    assert (statements(), first.input.data) == (["claim_plain_work"], 7)
    [second] = await finish(service, first)
    assert (statements(), second.work.node) == (["write_guarded_moves"], "b")
    assert await finish(service, second) == []
    assert statements() == ["write_guarded_moves"]
    assert await events(service, run) == [
        "run.started",
        *["step.started", "step.completed"] * 2,
        "run.completed",
    ]


async def test_a_claim_is_the_same_with_or_without_locks(service, statements):
    async def claimed(by_worker):
        await start(service)
        await service.store.commit(take := Take(Demand(replace(WORKER, key="k"), by_worker=by_worker)))
        work = asdict(take.claims[0].work)
        assert work.pop("sort_key") / 1e6 == pytest.approx(work["claimed_at"], abs=0.001)
        assert len(work.pop("token")) == 32
        times = {name: round(work[name] - work["claimed_at"], 3) for name in ("due_at", "lease_until")}
        return work | times | dict.fromkeys(["run_id", "root_id", "claimed_at"])

    locking = await claimed(False)
    assert "lock_ready" in statements()
    assert await claimed(True) == locking
    assert "lock_ready" not in statements()


@pytest.mark.parametrize("option", [{"deadline": "1h"}, {"throttle": {"key": "k", "concurrency": 1}}])
async def test_work_that_needs_a_decision_is_claimed_with_locks(service, statements, option):
    await publish(service, {"a": JOB | option})
    await start(service)
    statements()
    [held] = await Jobs(service).claim()
    assert (statements()[:2], held.work.attempt) == (["claim_plain_work", "lock_trees"], 1)
    await Jobs(service).claim()
    assert "claim_plain_work" not in statements()


async def test_a_result_loses_to_a_cancel_by_another_process(service, other):
    run = await start(service)
    [held] = await Jobs(service).claim()
    await other.runs.cancel(ADMIN, run.id)
    with pytest.raises(Conflict, match="cancelled"):
        await finish(service, held)
    assert await events(service, run) == ["run.started", "step.started", "step.cancelled", "run.cancelled"]


async def test_a_result_sees_a_pause_by_another_process(service, other, db):
    run = await start(service)
    [held] = await Jobs(service).claim()
    await other.runs.pause(ADMIN, run.id)
    assert await finish(service, held) == []
    assert db.execute("SELECT node, state FROM work").fetchall() == [("b", "parked")]


async def test_a_result_sees_that_its_queue_was_paused(service, other, db):
    await start(service)
    [held] = await Jobs(service).claim()
    await other.queues.set_paused(ADMIN, "default", True)
    assert await finish(service, held) == []
    assert await Jobs(service).claim() == []
    assert db.execute("SELECT node, state FROM work").fetchall() == [("b", "ready")]


async def test_a_direct_claim_yields_to_a_higher_priority(service, other):
    await start(service)
    [held] = await Jobs(service).claim()
    urgent = await start(other, priority=1)
    assert [claim.work.run_id for claim in await finish(service, held)] == [urgent.id]


async def test_one_stale_result_keeps_no_other_from_its_statement(service, other, db):
    runs = await service.runs.start(ADMIN, [wire.StartRun("flow")] * 3)
    held = await Jobs(service).claim()
    await other.runs.cancel(ADMIN, runs[1].id)
    first, second, third = await asyncio.gather(
        *(finish(service, one) for one in held), return_exceptions=True
    )
    assert isinstance(second, Conflict)
    assert [(one.work.run_id, one.work.node) for one in first + third] == [
        (runs[0].id, "b"),
        (runs[2].id, "b"),
    ]
    assert db.execute("SELECT count(*) FROM work WHERE node = 'b' AND state = 'claimed'").fetchone() == (2,)


@pytest.mark.parametrize("seconds", [3600, -3600])
async def test_times_follow_the_databases_clock_when_it_jumps(service, clock, seconds):
    clock.advance(seconds)
    before = clock.now()
    run = await start(service)
    assert before <= run.created_at <= clock.now()


async def test_a_repeated_key_gives_the_first_run(service, other):
    first = await start(other, key="once")
    assert (await start(service, key="once")).id == first.id


async def test_a_commit_does_not_notify_and_its_news_follows(service, database, db):
    """A commit that notifies holds a lock of the whole server until it is flushed."""
    async with await psycopg.AsyncConnection.connect(database, autocommit=True) as ear:
        await ear.execute(f"LISTEN {notifications.RUNS}")
        announcer, held_back = service.store._committer.announcer, []
        announcer.post, post = held_back.append, announcer.post
        run = await start(service)
        await service.runs.cancel(ADMIN, run.id)
        db.execute("SELECT pg_notify(%s, 'first')", [notifications.RUNS])
        post(held_back[-1])
        first, second = [notice.payload async for notice in ear.notifies(timeout=30, stop_after=2)]
    assert first == "first"
    assert notifications.run_ended(run.id) in second.split()


async def test_a_worker_that_looked_for_a_job_too_soon_is_woken_again(service, database, db):
    async with await psycopg.AsyncConnection.connect(database, autocommit=True) as ear:
        await ear.execute(f"LISTEN {notifications.WORK}")
        await start(service)
        assert len([notice async for notice in ear.notifies(timeout=30, stop_after=2)]) == 2
    assert db.execute("SELECT count(*) FROM procrastinate_jobs").fetchone() == (1,)
