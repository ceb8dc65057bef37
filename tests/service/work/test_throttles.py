"""Throttles: exact limits by key, no leaked slot, and no held work in anyone's way."""

import asyncio

import pytest

from tests.support.service import ADMIN, claim, eventually, fail, next_claim, plain, publish, submit
from turnout import wire
from turnout.errors import Conflict
from turnout.service.core import open_service
from turnout.store import queries


async def throttled(service, inputs, **throttle):
    node = {"kind": "agent", "prompt": "Go.", "throttle": {"key": "{{ input }}", **throttle}}
    await publish(service, {"go": {**node, "retry": {"delay": "1h"}, "lease": 60}})
    return await service.runs.start(ADMIN, [wire.StartRun("flow", input) for input in inputs])


async def test_each_key_has_its_own_slots_and_an_ending_frees_one(service):
    runs = await throttled(service, "aaaab", concurrency=2)
    held = await claim(service, limit=10)
    assert [plain(one.input) for one in held] == ["a", "a", "b"]
    assert (await service.runs.get(runs[2].id)).waiting_on.reason == "throttle"

    receipt = await submit(service, held[0], next=wire.ClaimWork(limit=10))
    assert [one.run_id for one in receipt.next] == [runs[2].id]


@pytest.mark.parametrize("ending", ["result", "failure", "cancel", "expiry"])
async def test_every_way_of_ending_frees_the_slot_and_backoff_blocks_nobody(service, clock, ending):
    first, second = await throttled(service, "aa", concurrency=1)
    [held] = await claim(service, limit=2)
    if ending == "result":
        await submit(service, held)
    elif ending == "failure":
        await fail(service, held)
    elif ending == "cancel":
        await service.runs.cancel(ADMIN, first.id)
    else:
        clock.advance(61)
    assert (await next_claim(service)).run_id == second.id


async def test_an_attempt_is_not_dated_before_the_end_of_the_one_whose_slot_it_takes(service, monkeypatch):
    runs = await throttled(service, "aa", concurrency=1)
    [first] = await claim(service)
    lock_ready, ending = queries.lock_ready, [first]

    async def after_the_first_has_ended(*arguments):
        if ending:
            await other.work.submit(ADMIN, first.id, wire.Submit(ending.pop().token, None))
        return await lock_ready(*arguments)

    monkeypatch.setattr(queries, "lock_ready", after_the_first_has_ended)
    async with open_service(service.store.url, sweep=False) as other:
        await submit(service, await next_claim(service))
    [[before], [after]] = [(await service.history.steps(run.id, 1, None)).items[0].attempts for run in runs]
    assert before.ended_at <= after.started_at <= after.ended_at


async def test_a_rate_holds_over_every_window(service, clock, db):
    await throttled(service, "aaaaa", rate="2/h")
    assert len(await claim(service)) == 1
    clock.advance(1800)
    assert len(await claim(service, limit=5)) == 1
    clock.advance(1801)
    assert len(await claim(service, limit=5, wait=30)) == 1
    assert await claim(service, limit=5) == []


async def test_an_idle_key_leaves_no_row(service, clock, db):
    await throttled(service, "a", rate="2/m")
    await submit(service, await next_claim(service))
    assert db.execute("SELECT count(*) FROM throttles").fetchone() == (1,)
    clock.advance(61)
    await eventually(lambda: db.execute("SELECT count(*) FROM throttles").fetchone() == (0,))


async def test_a_deep_backlog_on_a_full_key_does_not_hide_other_work(service):
    await throttled(service, ["a"] * 900 + ["b"], concurrency=1)
    assert [plain((await claim(service))[0].input) for _ in range(2)] == ["a", "b"]


async def test_a_claim_by_id_is_throttled_too(service):
    runs = await throttled(service, "aa", concurrency=1)
    first, second = (run.waiting_on.work_id for run in runs)
    held = await service.work.claim_one(ADMIN, second, wire.ClaimOne())
    with pytest.raises(Conflict, match='throttle "a"'):
        await service.work.claim_one(ADMIN, first, wire.ClaimOne())
    await submit(service, held)
    assert (await service.work.claim_one(ADMIN, first, wire.ClaimOne())).id == first


async def test_work_that_is_let_through_and_not_taken_does_not_starve_the_rest(service, clock):
    runs = await throttled(service, "aaa", concurrency=1)
    [held] = await claim(service, limit=3)
    await submit(service, held)
    clock.advance(2)
    assert (await next_claim(service, run=runs[2].id)).run_id == runs[2].id


async def test_claimants_on_two_servers_never_exceed_the_limit(service, database):
    await throttled(service, "a" * 60, concurrency=3)
    live, peak, done = set(), 0, []

    async def work(through):
        nonlocal peak
        while len(done) < 60:
            for held in await claim(through, wait=0.2):
                live.add(held.id)
                peak = max(peak, len(live))
                await through.work.renew(ADMIN, held.id, wire.Renew(held.token))
                live.remove(held.id)
                done.append(await submit(through, held))

    async with open_service(database) as other:
        await asyncio.gather(*(work(through) for through in [service, other] * 6))
    assert 1 < peak <= 3
