"""Priorities, fairness, distinct workers, and pausing runs and queues."""

import asyncio
from collections import defaultdict

import pytest

from tests.support.service import (
    ADMIN,
    claim,
    ended,
    eventually,
    fail,
    next_claim,
    plain,
    publish,
    start,
    submit,
)
from turnout import wire
from turnout.errors import Conflict
from turnout.service.core import open_service

AGENT = {"kind": "agent", "prompt": "Go."}
PANEL = {"kind": "map", "each": {**AGENT, "retry": {"delay": 0}}, "distinct_workers": True}


async def test_the_runs_priority_and_the_nodes_add_up_and_equals_go_in_order(service):
    await publish(service, {"a": AGENT})
    await publish(service, {"m": {"kind": "map", "each": {**AGENT, "priority": 5}}}, "urgent")
    for input, priority in [("low", -1), ("first", 0), ("second", 0), ("high", 7)]:
        await start(service, input, priority=priority)
    await start(service, ["highest"], "urgent", priority=3)
    order = [plain((await next_claim(service)).input) for _ in range(5)]
    assert order == ["highest", "high", "first", "second", "low"]


async def test_a_small_run_is_not_held_up_by_a_very_wide_map(service):
    await publish(service, {"m": {"kind": "map", "each": AGENT, "concurrency": 100_000}}, "wide")
    await publish(service, {"a": {**AGENT, "next": "b"}, "b": {**AGENT, "next": "c"}, "c": AGENT})
    await start(service, [0] * 1500, "wide")

    async def all_on_offer():
        return (await service.queues.all())[0].available == 1500

    await eventually(all_on_offer)
    small, others = await start(service), 0
    while True:
        receipt = await submit(service, held := await next_claim(service))
        others += held.run_id != small.id
        assert others <= 20
        if (receipt.run_id, receipt.run_status) == (small.id, "completed"):
            break


async def test_concurrent_claims_give_no_worker_two_children_of_one_step(service, database):
    await publish(service, {"m": PANEL})
    await service.runs.start(ADMIN, [wire.StartRun("flow", [0, 1, 2])] * 15)
    takers = defaultdict(list)

    async def work(through, worker):
        while sum(map(len, takers.values())) < 45:
            for held in await claim(through, worker=worker, limit=2, wait=0.1):
                takers[held.root_id].append(worker)

    async with open_service(database) as other, asyncio.timeout(30):
        await asyncio.gather(*(work(through, worker) for through in (service, other) for worker in "abc"))
    assert [sorted(workers) for workers in takers.values()] == [["a", "b", "c"]] * 15


async def test_a_worker_may_try_its_own_child_again_but_not_a_sibling(service):
    await publish(service, {"m": PANEL})
    run = await start(service, ["x", "y"])
    await fail(service, await next_claim(service, worker="a"))
    [again] = await claim(service, worker="a", limit=2)
    assert plain(again.input) == "x"
    below = (await service.runs.get(run.id)).waiting_on.below
    assert "none of its siblings" in below.message
    with pytest.raises(Conflict, match="sibling"):
        await service.work.claim_one(ADMIN, below.work_id, wire.ClaimOne("a"))


async def test_a_long_poll_does_not_spin_on_work_that_is_for_other_workers(service, monkeypatch):
    await publish(service, {"m": PANEL})
    await start(service, [0] * 10)
    await claim(service, worker="a")
    commit, commands = service.store.commit, []
    monkeypatch.setattr(service.store, "commit", lambda *given: commands.append(given) or commit(*given))
    assert await asyncio.gather(*(claim(service, worker="a", wait=0.5) for _ in range(2))) == [[], []]
    assert 2 <= len(commands) <= 8


async def test_a_queue_paused_on_one_server_is_paused_on_all(service, database):
    await publish(service, {"a": {**AGENT, "queue": "mail", "next": "b"}, "b": {**AGENT, "queue": "mail"}})
    await publish(service, {"a": AGENT}, "elsewhere")
    run = await start(service)
    async with open_service(database) as other:
        held = await next_claim(other)
        await service.queues.set_paused(ADMIN, "mail", True)
        assert (await submit(other, held, next=wire.ClaimWork())).next == []

        await publish(service, {"a": {**AGENT, "queue": "mail", "context": {"fresh": True}}}, "newer")
        await start(service, workflow="newer")
        elsewhere = await start(service, workflow="elsewhere")
        assert [one.run_id for one in await claim(other, limit=5, fresh_context=True)] == [elsewhere.id]

        waiting = asyncio.ensure_future(next_claim(other))
        await service.queues.set_paused(ADMIN, "mail", False)
        assert (await waiting).run_id == run.id


async def test_a_pause_holds_ready_throttled_and_delayed_work_until_the_resume(service, clock):
    each = {**AGENT, "throttle": {"key": "k", "concurrency": 2}, "retry": {"delay": "1m"}}
    await publish(service, {"m": {"kind": "map", "each": each}})
    run = await start(service, [0, 1, 2, 3])
    failing, live = await claim(service, limit=4)
    await fail(service, failing)
    await service.runs.pause(ADMIN, run.id)
    await submit(service, live, 1)
    clock.advance(120)
    await service.sweeper.sweep()
    assert await claim(service) == []
    assert (await service.runs.get(run.id)).waiting_on.below.reason == "paused"

    await service.runs.resume(ADMIN, run.id)
    for _ in range(3):
        await submit(service, held := await next_claim(service), plain(held.input))
    assert plain((await ended(service, run)).output) == [0, 1, 2, 3]
