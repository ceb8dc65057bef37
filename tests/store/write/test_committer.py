"""Group commit, when connections die, members fail and trees are locked."""

import asyncio

import psycopg
import pytest
from msgspec.structs import replace

from tests.support.jobs import WORKER, Jobs
from tests.support.service import ADMIN, claim, eventually, fail, next_claim, publish, start, submit
from turnout import wire
from turnout.errors import Conflict
from turnout.service.core import open_service
from turnout.store.connections import pools
from turnout.store.write import jobs
from turnout.store.write.commands import Demand, Take
from turnout.store.write.guarded.routes import KINDS

AGENT = {"kind": "agent", "prompt": "Go."}


@pytest.fixture
def cut(db, monkeypatch):
    """`cut.append(committed)` kills the next batch's connection, just after its commit or just before."""
    cuts = []

    def cutting(run):
        async def run_and_cut(batch, commands):
            if not cuts:
                return await run(batch, commands)
            committed, connection = cuts.pop(), batch._connection
            if committed or batch.locks:
                await run(batch, commands)
            if committed:
                await connection.execute("COMMIT")
            db.execute("SELECT pg_terminate_backend(%s, 30000)", [connection.info.backend_pid])
            return await connection.execute("SELECT")

        return run_and_cut

    for kind in KINDS:
        monkeypatch.setattr(kind, "run", cutting(kind.run))
    yield cuts
    assert not cuts


@pytest.mark.parametrize("committed", [True, False], ids=["after the commit", "before the commit"])
async def test_a_commit_in_doubt_is_replayed_and_not_duplicated(service, db, cut, committed):
    async def in_doubt(call):
        cut.append(committed)
        answer = await call
        assert not cut
        return answer

    await publish(service, {"a": {**AGENT, "next": "b"}, "b": AGENT})
    run = await in_doubt(start(service))
    spare = await in_doubt(start(service, key="spare", priority=-1))
    [first] = await in_doubt(claim(service))
    [second] = (await in_doubt(submit(service, first, next=wire.ClaimWork()))).next
    assert (second.run_id, second.node, second.attempt) == (run.id, "b", 1)
    assert (await in_doubt(fail(service, second, retryable=False))).run_status == "failed"
    retried = await in_doubt(service.runs.retry(ADMIN, run.id, wire.RetryRun()))
    third = await in_doubt(service.work.claim_one(ADMIN, retried.waiting_on.work_id, wire.ClaimOne()))
    assert third.attempt == 1
    assert (await in_doubt(service.runs.cancel(ADMIN, run.id))).status == "cancelled"

    assert db.execute("SELECT run_id::text, state FROM work").fetchall() == [(spare.id, "ready")]
    assert [event.type for event in (await service.history.events(run.id, 0, 100)).items] == [
        *("run.started", "step.started", "step.completed", "step.started", "attempt.failed", "step.failed"),
        *("run.failed", "run.retried", "step.cancelled", "run.cancelled"),
    ]


async def test_a_cancel_in_doubt_that_a_result_overtakes_is_told(service, cut, monkeypatch):
    await publish(service, {"a": AGENT})
    run, held = await start(service), await next_claim(service)
    committer, replays = service.store._committer, []
    with monkeypatch.context() as held_back:
        held_back.setattr(committer, "_retry_later", replays.extend)
        cut.append(False)
        cancelling = asyncio.create_task(service.runs.cancel(ADMIN, run.id))
        await eventually(lambda: replays)
    await submit(service, held)
    committer._retry_later(replays)
    with pytest.raises(Conflict, match="already ended as completed"):
        await cancelling


AGAIN = {"kind": "condition", "cases": [{"when": True, "next": "a"}]}


@pytest.mark.parametrize("committed", [True, False], ids=["after the commit", "before the commit"])
async def test_a_retry_in_doubt_counts_once_though_the_run_fails_again_at_once(service, db, cut, committed):
    await publish(service, {"a": {"kind": "transform", "max_visits": 1, "next": "b"}, "b": AGAIN})
    run = await start(service)
    cut.append(committed)
    assert (await service.runs.retry(ADMIN, run.id, wire.RetryRun())).status == "failed"
    assert db.execute("SELECT count(*) FROM history WHERE type = 'run.retried'").fetchone() == (1,)


async def test_a_pause_in_doubt_does_not_undo_the_resume_that_followed_it(service, db, cut, monkeypatch):
    await publish(service, {"a": AGENT})
    run = await start(service)
    committer, replays = service.store._committer, []
    with monkeypatch.context() as held_back:
        held_back.setattr(committer, "_retry_later", replays.extend)
        cut.append(True)
        pausing = asyncio.create_task(service.runs.pause(ADMIN, run.id))
        await eventually(lambda: replays)
    await service.runs.resume(ADMIN, run.id)
    committer._retry_later(replays)
    assert (await pausing).status == "running"
    assert db.execute("SELECT count(*) FROM history WHERE type = 'run.paused'").fetchone() == (1,)


async def test_recovery_goes_on_when_its_connection_dies_halfway(service, db, clock, cut):
    await publish(service, {"a": {**AGENT, "retry": {"delay": 0}}})
    await service.runs.start(ADMIN, [wire.StartRun("flow")] * 250)
    while await claim(service, limit=100):
        pass
    cut += [False, True, False]
    clock.advance(301)
    await eventually(lambda: db.execute("SELECT bool_and(state = 'ready') FROM work").fetchone()[0])
    assert db.execute("SELECT count(*) FROM history WHERE type = 'attempt.failed'").fetchone() == (250,)


@pytest.mark.parametrize("committed", [True, False], ids=["after the commit", "before the commit"])
async def test_a_workers_claim_in_doubt_is_found_again_and_takes_no_more(service, db, cut, committed):
    jobs = Jobs(service)
    await jobs.define()
    first, second = await jobs.start(1), await jobs.start(2)
    cut.append(committed)
    await service.store.commit(take := Take(Demand(replace(WORKER, key="k"), by_worker=True)))
    assert [(held.work.run_id, held.work.attempt, held.input.data) for held in take.claims] == [(first, 1, 1)]
    assert db.execute("SELECT run_id::text FROM work WHERE state = 'ready'").fetchall() == [(second,)]


async def test_whoever_waits_through_an_outage_gets_a_connection_once_it_is_over(database, monkeypatch):
    refusals, connect = [psycopg.OperationalError()] * 2, pools.Session.connect

    async def refuse_at_first(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return await connect(*arguments, **options)

    monkeypatch.setattr(pools.Session, "connect", refuse_at_first)
    async with pools.make_pool(database, pools.BY_KEY, 1) as pool, pool.connection(30) as session:
        assert not refusals and not session.closed


async def test_a_job_is_deferred_again_when_its_connection_dies(database, db, monkeypatch):
    defer = jobs.defer

    async def cut_and_defer(connection, lanes):
        monkeypatch.setattr(jobs, "defer", defer)
        db.execute("SELECT pg_terminate_backend(%s, 30000)", [connection.info.backend_pid])
        await defer(connection, lanes)

    async with open_service(database, sweep=False) as service:
        await publish(service, {"a": {"kind": "script", "command": "true"}})
        monkeypatch.setattr(jobs, "defer", cut_and_defer)
        run = await start(service)
        await eventually(lambda: db.execute("SELECT FROM procrastinate_jobs").rowcount)
    assert jobs.defer is defer
    assert db.execute("SELECT run_id::text FROM work").fetchall() == [(run.id,)]


async def test_one_bad_member_of_a_batch_fails_alone(service, db):
    await publish(service, {"a": AGENT})
    await service.runs.start(ADMIN, [wire.StartRun("flow")] * 12)
    held = await claim(service, limit=12)
    db.execute("""ALTER TABLE history ADD CHECK (value <> '"poison"')""")
    reports = [submit(service, held[0], "poison"), fail(service, held[1], "a\0b")]
    reports += [submit(service, one) for one in held[2:]]
    bad, *others = await asyncio.gather(*reports, return_exceptions=True)
    assert isinstance(bad, psycopg.errors.CheckViolation)
    assert [receipt.run_status for receipt in others] == ["running"] + ["completed"] * 10
    assert (await submit(service, held[0], "sound")).run_status == "completed"


@pytest.mark.parametrize(
    "lock",
    ["SELECT FROM runs WHERE id = %s FOR UPDATE", "SELECT FROM work WHERE run_id = %s FOR UPDATE"],
    ids=["by its root", "by its work alone, as a claimant does"],
)
async def test_a_locked_tree_holds_up_no_other(database, db, monkeypatch, lock):
    # With no limit on the wait for a lock, any wait at all would hang the others.
    monkeypatch.setitem(pools.BY_KEY, "lock_timeout", "0")
    async with open_service(database) as service:
        await publish(service, {"a": AGENT})
        await service.runs.start(ADMIN, [wire.StartRun("flow")] * 21)
        stuck, *others = await claim(service, limit=20)
        with db.transaction():
            db.execute(lock, [stuck.run_id])
            waiting = asyncio.create_task(submit(service, stuck))
            await asyncio.gather(*(submit(service, one) for one in others))
            await next_claim(service)
            assert not waiting.done()
        assert (await waiting).run_status == "completed"
