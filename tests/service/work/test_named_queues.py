"""Queues that an expression names, whose lanes are made as runs go on."""

import asyncio

import pytest

from tests.support.service import ADMIN, claim, ended, eventually, next_claim, plain, publish, start, submit
from tests.support.worker import working
from turnout import Conflict, Forbidden, Invalid, enqueue, wire
from turnout.service.core import open_service
from turnout.service.work.operations import WorkFilter

QUEUE = "mgr-{{ run.input.manager }}"
AGENT = {"kind": "agent", "prompt": "Go.", "queue": QUEUE}


async def limited(service, role, queue):
    return await service.tokens.create(ADMIN, wire.CreateToken(f"{role}-{queue}", [role], [queue]))


async def test_each_run_waits_in_its_own_queue_and_any_server_can_claim_it(service, database):
    await publish(service, {"a": {**AGENT, "next": "b"}, "b": {"kind": "agent", "prompt": "More."}})
    async with open_service(database) as other:
        waiting = asyncio.create_task(next_claim(other, queue="mgr-bo"))
        ann, bo = [await start(service, {"manager": name}) for name in ("ann", "bo")]
        held = await waiting
        assert (held.run_id, held.queue) == (bo.id, "mgr-bo")
        assert await claim(other, queue="mgr-bo") == []
        await submit(other, held, 1)
        assert (await next_claim(other, queue="default")).queue == "default"

        assert '"mgr-ann"' in (await other.runs.get(ann.id)).waiting_on.message
        [listed] = (await other.work.search(ADMIN, WorkFilter(queues=["mgr-ann"]), 10, None)).items
        assert (listed.run_id, listed.queue) == (ann.id, "mgr-ann")
    assert [queue.name for queue in await service.queues.all()] == ["default", "mgr-ann", "mgr-bo"]


async def test_only_that_queues_token_answers_or_claims(service):
    await publish(
        service, {"ask": {"kind": "human", "prompt": "Yes?", "queue": QUEUE, "next": "a"}, "a": AGENT}
    )
    run = await start(service, {"manager": "ann"})
    answer = wire.GiveAnswer({})
    with pytest.raises(Forbidden):
        await service.work.answer(
            await limited(service, "approver", "mgr-bo"), run.waiting_on.work_id, answer
        )
    await service.work.answer(await limited(service, "approver", "mgr-ann"), run.waiting_on.work_id, answer)
    work = (await service.runs.get(run.id)).waiting_on.work_id
    held = await service.work.claim_one(await limited(service, "agent", "mgr-ann"), work, wire.ClaimOne())
    assert held.queue == "mgr-ann"


async def test_a_new_lane_of_a_paused_queue_is_paused(service):
    await publish(service, {"ask": {"kind": "human", "prompt": "Yes?", "queue": "mgr-ann"}}, name="other")
    await service.queues.set_paused(ADMIN, "mgr-ann", True)
    await publish(service, {"first": {"kind": "agent", "prompt": "Go.", "next": "a"}, "a": AGENT})
    run = await start(service, {"manager": "ann"})
    assert (await submit(service, await next_claim(service), 1, next=wire.ClaimWork())).next == []
    assert await claim(service) == []
    with pytest.raises(Conflict, match="paused"):
        work = (await service.runs.get(run.id)).waiting_on.work_id
        await service.work.claim_one(ADMIN, work, wire.ClaimOne())
    await service.queues.set_paused(ADMIN, "mgr-ann", False)
    assert (await next_claim(service)).queue == "mgr-ann"


async def test_workers_take_the_items_of_their_own_queues(service, tmp_path):
    each = {"kind": "script", "command": "cat", "queue": "{{ input }}"}
    await publish(service, {"all": {"kind": "map", "each": each}})
    async with working(service, tmp_path, queues=("gpu", "7")):
        run = await ended(service, await start(service, ["gpu", 7, "gpu"]))
    assert plain(run.output) == ["gpu", 7, "gpu"]


async def test_a_members_queue_sees_what_the_team_sees(service):
    members = {"lead": {"queue": "mgr-{{ input.manager }}"}, "aide": {"queue": "aide-{{ input.manager }}"}}
    await publish(service, {"talk": {"kind": "team", "members": members}})
    run = await start(service, {"manager": "ann"})
    team = await service.messages.teams.get(run.id)
    assert [member.queue for member in team.members] == ["mgr-ann", "aide-ann"]
    await submit(
        service, await next_claim(service, queue="mgr-ann"), {"posts": [{"text": "Hi", "mentions": ["aide"]}]}
    )
    assert (await next_claim(service, queue="aide-ann")).input and await claim(service) == []


async def test_a_result_is_reused_only_within_its_queue(service):
    await publish(service, {"a": {**AGENT, "input": 1, "cache": "1h"}})
    await start(service, {"manager": "ann"})
    await submit(service, await next_claim(service), "ann's")
    assert (await start(service, {"manager": "ann"})).status == "completed"
    assert (await start(service, {"manager": "bo"})).status == "running"


async def test_a_start_waits_for_no_publisher_and_an_open_enqueue_holds_up_nobody(service, db):
    await publish(service, {"a": AGENT})
    with db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(hashtextextended('turnout.catalog', 0))")
        run = await start(service, {"manager": "ann"})
    assert (await next_claim(service, queue="mgr-ann")).run_id == run.id

    with db.transaction():
        enqueued = enqueue("flow", {"manager": "bo"}, connection=db)
        run = await start(service, {"manager": "bo"})
        assert (await next_claim(service, queue="mgr-bo")).run_id == run.id
    [held] = await eventually(lambda: claim(service, queue="mgr-bo"))
    assert held.run_id == enqueued


@pytest.mark.parametrize("name", [None, "", "..", "a/b", "a\nb", "a\0", "x" * 201, ["a"], True])
async def test_a_value_that_names_no_queue_fails_the_step(service, name):
    await publish(service, {"a": {**AGENT, "queue": "{{ input.queue }}"}})
    run = await start(service, {"queue": name})
    assert run.error.code == "expression" and "cannot be a queue's name" in run.error.message


async def test_the_expression_is_checked_at_publishing(service):
    await publish(service, {"a": {**AGENT, "queue": "{{ input.repo | replace('/', '-') }}"}})
    for queue, said in (("{{ inptu.x }}", 'Did you mean "input"'), ("a/{{ input.x }}", "part of an address")):
        for node in ({**AGENT, "queue": queue}, {"kind": "team", "members": {"m": {"queue": queue}}}):
            with pytest.raises(Invalid, match=said):
                await publish(service, {"a": node})
