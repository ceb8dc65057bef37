"""Who gets which work."""

import asyncio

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
from turnout.errors import Conflict, Invalid
from turnout.service.core import open_service
from turnout.service.work.operations import WorkFilter
from turnout.store.connections import notifications

AGENT = {"kind": "agent", "prompt": "Go."}


async def start_many(service, count):
    return await service.runs.start(ADMIN, [wire.StartRun("flow", n) for n in range(count)])


async def test_work_wakes_only_those_who_may_take_it_even_in_a_new_or_resumed_lane(
    service, database, monkeypatch
):
    monkeypatch.setattr(notifications, "_POLL_SECONDS", 60)
    await publish(service, {"a": {**AGENT, "context": {"tools": ["web"]}}})
    await eventually(lambda: service.store.listener.hearing)
    looks, commit = [], service.store.commit

    async def counted(command):
        await commit(command)
        looks.append(command.demand.claimant.worker)

    monkeypatch.setattr(service.store, "commit", counted)
    able = asyncio.create_task(next_claim(service, worker="able", tools=["web"]))
    unable = asyncio.create_task(next_claim(service, worker="unable"))
    await eventually(lambda: len(looks) == 2)
    async with open_service(database, sweep=False) as other:
        run = await start(other)
        assert (await able).run_id == run.id
        assert looks.count("unable") == 1

        await publish(other, {"a": {**AGENT, "queue": "new"}}, "later")
        run = await start(other, workflow="later")
        assert (await unable).run_id == run.id

        await other.queues.set_paused(ADMIN, "new", True)
        run = await start(other, workflow="later")
        waiting = asyncio.create_task(next_claim(service, worker="patient"))
        await eventually(lambda: "patient" in looks)
        await other.queues.set_paused(ADMIN, "new", False)
        assert (await waiting).run_id == run.id


async def test_fifty_claimants_on_two_servers_never_share_a_claim(service, database):
    await publish(service, {"a": AGENT})
    runs = await start_many(service, 400)

    async def drain(server, number):
        taken = []
        while held := await claim(server, worker=f"agent-{number}", limit=1 + number % 3):
            taken += held
        return taken

    async with open_service(database) as other:
        shares = await asyncio.gather(*(drain([service, other][n % 2], n) for n in range(50)))
        taken = [held for share in shares for held in share]
        assert sorted(held.run_id for held in taken) == sorted(run.id for run in runs)
        assert {held.attempt for held in taken} == {1}
        receipts = await asyncio.gather(*(submit(other, held) for held in taken))
    assert {receipt.run_status for receipt in receipts} == {"completed"}


async def test_of_many_who_ask_for_one_piece_of_work_one_gets_it(service, database):
    await publish(service, {"a": AGENT})
    id = (await start(service)).waiting_on.work_id
    async with open_service(database) as other:
        asks = [server.work.claim_one(ADMIN, id, wire.ClaimOne()) for server in [service, other] * 10]
        answers = await asyncio.gather(*asks, return_exceptions=True)
    assert [answer.code for answer in answers if not isinstance(answer, wire.Claim)] == [
        "already_claimed"
    ] * 19


async def test_a_claim_key_gives_the_same_claims_again_even_at_the_same_time(service, database, db):
    await publish(service, {"a": AGENT})
    runs = await start_many(service, 30)
    async with open_service(database) as other:
        answers = await asyncio.gather(*(claim(server, key="k", limit=2) for server in [service, other] * 5))
        first = answers[0]
        assert {tuple(held.token for held in answer) for answer in answers} == {
            (first[0].token, first[1].token)
        }

        then = wire.ClaimWork(key="next")
        receipts = await asyncio.gather(
            *(submit(server, first[0], next=then) for server in [service, other] * 5)
        )
        assert len({receipt.next[0].token for receipt in receipts}) == 1

    one = wire.ClaimOne(key="one")
    twice = [await service.work.claim_one(ADMIN, runs[-1].waiting_on.work_id, one) for _ in range(2)]
    assert twice[0].token == twice[1].token
    assert db.execute("SELECT count(*) FROM work WHERE state = 'claimed'").fetchone() == (3,)

    stranger = await service.tokens.create(ADMIN, wire.CreateToken("agent-2", ["agent"]))
    [theirs] = await service.work.claim(stranger, wire.ClaimWork(key="k"))
    assert theirs.id != first[1].id


async def test_higher_priority_goes_first_across_queues_and_then_the_oldest(service):
    await publish(service, {"a": AGENT})
    await publish(service, {"a": {**AGENT, "queue": "other", "priority": 2}}, "urgent")
    for name, workflow, priority in [
        ("low", "flow", -1),
        ("old", "flow", 0),
        ("second", "urgent", 0),
        ("new", "urgent", -2),
        ("newest", "flow", 0),
        ("first", "flow", 3),
    ]:
        await start(service, name, workflow, priority=priority)
    expected = ["first", "second", "old", "new", "newest", "low"]
    listed = await service.work.search(ADMIN, WorkFilter(), 10, None)
    assert [plain(work.input) for work in listed.items] == expected
    assert [plain((await claim(service))[0].input) for _ in expected] == expected


async def test_work_goes_only_to_a_claimant_with_all_that_it_needs(service):
    context = {"tools": ["git", "web"], "skills": ["law"], "fresh": True}
    await publish(service, {"a": {**AGENT, "queue": "legal", "context": context}})
    await publish(service, {"a": {"kind": "script", "command": "true"}}, "code")
    run, code = await start(service), await start(service, workflow="code")
    able = {"tools": ["web", "git", "more"], "skills": ["law"], "fresh_context": True}
    for lack in [{"tools": ["git"]}, {"skills": []}, {"fresh_context": False}, {"queue": "default"}]:
        assert await claim(service, **able | lack) == []
    with pytest.raises(Invalid, match='lacks the tool "web", the skill "law", a fresh context'):
        await service.work.claim_one(ADMIN, run.waiting_on.work_id, wire.ClaimOne(tools=["git"]))
    with pytest.raises(Invalid, match="script work"):
        await service.work.claim_one(ADMIN, code.waiting_on.work_id, wire.ClaimOne())
    assert [held.run_id for held in await claim(service, **able, limit=5)] == [run.id]


async def test_work_is_found_and_claimed_under_any_run_above_it(service):
    await publish(service, {"m": {"kind": "map", "each": {"kind": "map", "each": AGENT}}})
    await start(service, [["elsewhere"]])
    run = await start(service, [["a", "b"], ["c", "d"]])
    listed = (await service.work.search(ADMIN, WorkFilter(run=run.id), 10, None)).items
    assert [plain(work.input) for work in listed] == list("abcd")
    middle = (await service.runs.get(listed[-1].run_id)).parent_id
    assert [plain(held.input) for held in await claim(service, run=middle, limit=9)] == ["c", "d"]
    assert [plain(held.input) for held in await claim(service, run=run.id, limit=9)] == ["a", "b"]


async def test_a_long_poll_is_woken_by_another_server(service, database, monkeypatch):
    monkeypatch.setattr("turnout.store.connections.notifications._POLL_SECONDS", 3600)
    await publish(service, {"a": AGENT})
    polling = asyncio.create_task(claim(service, wait=60))
    assert await claim(service, wait=0.05) == []
    async with open_service(database) as other, asyncio.timeout(30):
        run = await start(other)
        [held] = await polling
        waiting = asyncio.create_task(ended(service, run))
        assert not (await service.runs.get(run.id, wait=0.05)).ended
        await submit(other, held, "done")
        assert plain((await waiting).output) == "done"


async def test_work_in_backoff_is_not_handed_out_and_blocks_nothing(service):
    await publish(service, {"a": AGENT})
    await start(service, priority=9)
    later = await start(service)
    [first] = await claim(service)
    receipt = await fail(service, first, retry_after=3600, next=wire.ClaimWork(limit=2))
    assert [held.run_id for held in receipt.next] == [later.id]
    with pytest.raises(Conflict, match="is scheduled for"):
        await service.work.claim_one(ADMIN, first.id, wire.ClaimOne())
