"""The claim that comes with a result stays with its run for a time slice, unless a higher priority waits."""

import pytest

from tests.support.service import next_claim, publish, start, submit
from turnout import wire

AGENT = {"kind": "agent", "prompt": "Go."}


@pytest.fixture
async def held(service, monkeypatch):
    monkeypatch.setattr("turnout.engine.work.offers.SLICE_SECONDS", 100)
    await publish(service, {"a": {**AGENT, "next": "b"}, "b": {**AGENT, "next": "c"}, "c": AGENT})
    await start(service)
    return await next_claim(service)


async def then(service, held):
    [claim] = (await submit(service, held, next=wire.ClaimWork())).next
    return claim


async def test_it_stays_with_its_run_on_a_whole_lease_until_the_slice_is_up(service, held, clock):
    other = await start(service)
    clock.advance(60)
    second = await then(service, held)
    assert (second.run_id, second.node) == (held.run_id, "b")
    assert (second.lease_expires_at - held.lease_expires_at).total_seconds() >= 60
    clock.advance(60)
    assert (await then(service, second)).run_id == other.id


async def test_it_yields_at_once_to_a_higher_priority(service, held):
    urgent = await start(service, priority=1)
    assert (await then(service, held)).run_id == urgent.id


async def test_it_yields_to_a_higher_priority_in_a_lane_that_is_new(service, held):
    await publish(service, {"a": {**AGENT, "queue": "other", "priority": 1}}, "urgent")
    urgent = await start(service, workflow="urgent")
    assert (await then(service, held)).run_id == urgent.id
