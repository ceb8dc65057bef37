"""What the store does for `cache`, budgets, `after`, `pull_request` and forks in a workspace."""

import uuid

import pytest

from tests.support.service import ADMIN, claim, ended, eventually, fail, next_claim, publish, start, submit
from turnout import wire
from turnout.definition.model.lanes import Capabilities
from turnout.definition.model.pull_requests import pull_request
from turnout.engine.core.state import Report
from turnout.engine.work.offers import Claimant
from turnout.errors import Conflict, Invalid
from turnout.service.work.finish import Finish
from turnout.store.write.commands import Demand, Take

AGENT = {"kind": "agent", "prompt": "Go."}


async def test_a_later_run_reuses_a_result_and_its_history_says_whose(service, api, clock):
    await publish(service, {"a": {**AGENT, "cache": "1h"}})
    await start(service, {"b": 1, "a": 2})
    await submit(service, held := await next_claim(service), 2**53 + 1)
    again = await api.start("flow", {"a": 2, "b": 1})
    [step] = [step async for step in api.steps(again.id)]
    assert (again.output, step.reused_from, step.attempts) == (2**53 + 1, held.id, [])
    clock.advance(3600)
    assert (await api.start("flow", {"a": 2, "b": 1})).status == "running"


async def test_a_spent_budget_calls_back_stored_work_and_a_retry_raises_it(service, api):
    await publish(service, {"m": {"kind": "map", "each": AGENT}}, limits={"tokens": 10})
    run = await start(service, [1, 2, 3])
    usage = wire.Usage("model", 8, 4)
    receipt = await submit(service, await next_claim(service), usage=usage, next=wire.ClaimWork())
    assert receipt.next == []
    assert (await ended(service, run)).error.details == {"limit": "tokens"}
    await api.retry(run.id, tokens=100)
    assert len(await claim(service, limit=5)) == 2


async def test_a_run_starts_after_others_have_completed_and_its_deadline_counts_from_then(service, clock):
    await publish(service, {"a": {**AGENT, "retry": {"attempts": 1}}})
    await publish(service, {"a": {"kind": "transform"}}, name="later", limits={"deadline": "1m"})
    first, second, third = [await start(service) for _ in range(3)]
    follower = await start(service, workflow="later", after=[first.id, second.id])
    orphan = await start(service, workflow="later", after=[third.id])
    assert (follower.waiting_on.reason, follower.waiting_on.run_id) == ("after", first.id)

    clock.advance(3600)
    await submit(service, await next_claim(service, run=first.id))
    await fail(service, await next_claim(service, run=second.id))
    await service.runs.cancel(ADMIN, third.id)

    async def moved_on():
        return (await service.runs.get(follower.id)).waiting_on.run_id == second.id

    await eventually(moved_on)
    assert (await ended(service, orphan)).error.code == "not_started"
    await service.runs.retry(ADMIN, second.id, wire.RetryRun())
    await submit(service, await next_claim(service))
    assert (await ended(service, follower)).status == "completed"
    assert (await start(service, workflow="later", after=[first.id])).status == "completed"
    with pytest.raises(Invalid, match="no root run"):
        await start(service, after=[str(uuid.uuid4())])


async def test_an_answer_for_another_input_is_refused_and_a_step_records_its_pull_request(service, api, db):
    await publish(service, {"a": {"kind": "human", "prompt": "Which?", "pull_request": "{{ output.url }}"}})
    run = await start(service, "the plan")
    [work] = [work async for work in api.work(kind="human")]
    answer = {"url": "https://github.com/Acme/Shop/pull/12/files"}
    for stale in ({"input_digest": "other"}, {"commit": "abcdef1"}):
        with pytest.raises(Conflict, match="The answer is for"):
            await api.answer(work.id, answer, **stale)
    await api.answer(work.id, answer, input_digest=work.input_digest)
    assert [step.input_digest async for step in api.steps(run.id)] == [work.input_digest]
    assert db.execute("SELECT repository, number, root_id::text FROM pull_requests").fetchall() == [
        ("acme/shop", 12, run.id)
    ]


@pytest.mark.parametrize(
    ("written", "repository"),
    [
        ("Acme/Shop#7", "acme/shop"),
        ("https://git.test:8443/group/sub/shop/-/merge_requests/7#note_1", "git.test/group/sub/shop"),
        ({"repository": "git@github.com:acme/shop.git", "number": 7}, "acme/shop"),
        ("shop#7", None),
        ({"repository": "acme/shop", "number": True}, None),
        ({"repository": "acme/shop", "number": 7, "url": "javascript:alert(1)"}, None),
    ],
)
def test_a_pull_request_is_read_as_people_write_it(written, repository):
    if repository is None:
        with pytest.raises(ValueError, match="is not a"):
            pull_request(written)
    else:
        assert pull_request(written)[:2] == (repository, 7)


async def test_a_fork_of_a_child_in_its_caller_s_workspace_opens_a_branch_at_that_commit(service, api):
    async def settle():
        take = Take(Demand(Claimant("worker-1", Capabilities(frozenset({"workspace"})), 60)))
        await service.store.commit(take)
        [held] = take.claims
        report = Report(held.work.step, held.work.token, "", changes=wire.Changes(*["a" * 40] * 3))
        await service.store.commit(Finish(held.work.run_id, report, None))
        return held.brief.data["settlement"]

    await publish(service, {"a": {**AGENT, "workspace": "read"}}, name="part", workspace="parent")
    await publish(service, {"w": {"kind": "workflow", "workflow": "part"}}, workspace={"repo": "/srv/repo"})
    await start(service)
    await settle()
    fork = await api.fork((await next_claim(service, workspace=True)).run_id)
    opening = await settle()
    assert (opening["branch"], opening["commits"]) == (f"turnout/{fork.id}", ["a" * 40])
