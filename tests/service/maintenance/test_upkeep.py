"""Every kind of upkeep keeps moving, whatever else is waiting, and whether or not a worker runs."""

import asyncio

import procrastinate
import pytest

from tests.support.service import ADMIN, ended, eventually, next_claim, publish, start, submit
from tests.support.worker import working
from turnout import wire
from turnout.service.core import open_service
from turnout.service.maintenance import retention, sweeper
from turnout.worker.job_loop import _FetchWhenFree

AGENT = {"kind": "agent", "prompt": "Go."}
DAY = 86400


@pytest.fixture
async def unswept(database):
    async with open_service(database, sweep=False) as service:
        await service.sweeper.sweep()
        yield service


async def sweep(service):
    """One whole pass, as if a second had gone by."""
    service.sweeper._polled = 0
    await service.sweeper.sweep()


async def expired_run(service, clock):
    await publish(service, {"stop": {"kind": "exit", "fail": "No."}}, "old")
    run = await start(service, workflow="old")
    await service.retention.set(ADMIN, wire.SetRetention("1d"))
    clock.advance(2 * DAY)
    return run


def is_gone(db, run):
    return not db.execute("SELECT FROM history WHERE run_id = %s", [run.id]).rowcount


@pytest.mark.parametrize(
    "command", [("serve", "--no-worker", "--port", "0"), ("worker", "--concurrency", "1")]
)
async def test_retention_runs_with_no_worker_and_on_one_with_a_backlog(unswept, clock, db, cluster, command):
    await publish(unswept, {"a": {"kind": "script", "command": "sleep 600"}})
    for _ in range(3):
        await start(unswept)
    old = await expired_run(unswept, clock)
    process = cluster.spawn(*command)
    await eventually(lambda: is_gone(db, old))
    process.kill()


async def test_retention_comes_round_again(database, clock, db, monkeypatch):
    monkeypatch.setattr(retention, "INTERVAL_SECONDS", 0.1)
    async with open_service(database) as service:
        for _ in range(2):
            old = await expired_run(service, clock)
            await eventually(lambda old=old: is_gone(db, old))


@pytest.mark.parametrize("trouble", ["endless", "broken"])
async def test_one_kind_of_removal_does_not_hold_up_another(database, clock, db, monkeypatch, trouble):
    async def remove_chunk(connection):
        assert trouble == "endless"
        return True

    monkeypatch.setattr(retention, "INTERVAL_SECONDS", 0.1)
    monkeypatch.setattr(retention, "remove_chunk", remove_chunk)
    async with open_service(database) as service:
        await publish(service, {"a": {**AGENT, "cache": "1d"}})
        await start(service)
        await submit(service, await next_claim(service))
        assert db.execute("SELECT FROM cached_results").rowcount
        clock.advance(2 * DAY)
        await eventually(lambda: not db.execute("SELECT FROM cached_results").rowcount)


async def test_a_flood_of_timers_does_not_hold_up_a_lapsed_lease(unswept, clock, db, monkeypatch):
    monkeypatch.setattr(sweeper, "_CHUNK", 5)
    await publish(unswept, {"a": {"kind": "wait", "duration": "1s"}}, "nap")
    await publish(unswept, {"a": AGENT})
    await unswept.runs.start(ADMIN, [wire.StartRun("nap") for _ in range(50)])
    await start(unswept)
    await next_claim(unswept)
    await sweep(unswept)
    clock.advance(3600)
    await sweep(unswept)
    states = dict(db.execute("SELECT state, count(*) FROM work GROUP BY 1").fetchall())
    assert "claimed" not in states
    assert states["timer"] >= 40


async def test_a_part_of_the_sweep_that_fails_does_not_stop_the_rest(unswept, monkeypatch, caplog):
    async def broken(connection):
        raise RuntimeError

    monkeypatch.setattr(sweeper, "_replace_lost_jobs", broken)
    await publish(unswept, {"a": AGENT})
    first = await start(unswept)
    follower = await start(unswept, after=[first.id])
    await submit(unswept, await next_claim(unswept))
    for _ in range(2):
        await sweep(unswept)
    assert (await unswept.runs.get(follower.id)).waiting_on.reason == "available"
    assert "Could not replace lost jobs" in caplog.text


@pytest.mark.parametrize("others", [0, 200])
async def test_each_hop_of_after_takes_two_sweeps_however_many_others_wait(unswept, monkeypatch, others):
    monkeypatch.setattr(sweeper, "DEPENDENTS_CHUNK", 10)
    await publish(unswept, {"a": {"kind": "wait", "signal": "never"}}, "stuck")
    await publish(unswept, {"a": AGENT})
    stuck = await start(unswept, workflow="stuck")
    for _ in range(others // 100):
        await unswept.runs.start(ADMIN, [wire.StartRun("flow", after=[stuck.id]) for _ in range(100)])
    chain = [await start(unswept)]
    for _ in range(4):
        chain.append(await start(unswept, after=[chain[-1].id]))
    for run in chain[1:3]:
        await submit(unswept, await next_claim(unswept))
        for _ in range(2):
            await sweep(unswept)
        assert (await unswept.runs.get(run.id)).waiting_on.reason == "available"

    await unswept.runs.cancel(ADMIN, chain[2].id)
    for _ in range(2):
        await sweep(unswept)
    assert (await unswept.runs.get(chain[3].id)).error.code == "not_started"


async def test_a_follower_whose_run_ended_while_no_sweeper_looked_is_still_woken(unswept, clock, monkeypatch):
    monkeypatch.setattr(sweeper, "DEPENDENTS_CHUNK", 2)
    await publish(unswept, {"a": AGENT})
    first = await start(unswept)
    waiting = [await start(unswept, after=[first.id]) for _ in range(5)]
    await submit(unswept, await next_claim(unswept))
    clock.advance(3600)
    unswept.sweeper = sweeper.Sweeper(unswept.store)
    for _ in range(4):
        await sweep(unswept)
    assert {(await unswept.runs.get(run.id)).waiting_on.reason for run in waiting} == {"available"}


async def test_a_workers_heartbeat_outlasts_an_outage():
    asked = []

    class Away(procrastinate.PsycopgConnector):
        async def execute_query_async(self, query, **arguments):
            asked.append(arguments["worker_id"])
            raise procrastinate.exceptions.ConnectorException

    await _FetchWhenFree(Away(), None, None).update_heartbeat(7)
    assert asked == [7]


async def test_a_worker_that_procrastinate_has_pruned_goes_on_working(service, db, tmp_path):
    await publish(service, {"a": {"kind": "script", "command": "echo 1"}})
    async with working(service, tmp_path), asyncio.timeout(60):
        await eventually(lambda: db.execute("DELETE FROM procrastinate_workers").rowcount)
        assert (await ended(service, await start(service))).error is None
