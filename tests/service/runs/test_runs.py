"""Starting, cancelling and retrying runs, also large ones."""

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
from turnout.store.write.loader import DESCENDANTS_IN_HAND

AGENT = {"kind": "agent", "prompt": "Go."}


def count(db, where="true"):
    return db.execute(f"SELECT count(*) FROM runs WHERE {where}").fetchone()[0]


def ready(db):
    return db.execute("SELECT count(*) FROM work WHERE state = 'ready'").fetchone()[0]


async def test_a_start_key_gives_one_run_even_at_the_same_time(service, database, db):
    await publish(service, {"a": AGENT})
    await publish(service, {"a": AGENT}, "another")
    async with open_service(database) as other:
        starts = [
            start(server, {"a": 1, "b": 2}, key=f"k{n // 4}")
            for n, server in enumerate([service, other] * 20)
        ]
        runs = await asyncio.gather(*starts)
    assert len({(run.key, run.id) for run in runs}) == count(db) == 10
    assert (await start(service, {"b": 2, "a": 1}, key="k0")).id == runs[0].id
    assert (await start(service, workflow="another", key="k0")).id != runs[0].id
    with pytest.raises(Conflict, match=f"started run {runs[0].id} with another request"):
        await start(service, {"a": 1}, key="k0")


async def test_a_batch_starts_all_of_its_runs_or_none(service, db):
    await publish(service, {"a": AGENT}, input_schema={"type": "integer"})
    one, keyed = wire.StartRun("flow", 1), wire.StartRun("flow", 2, key="k")
    with pytest.raises(Invalid, match=r"\$\.runs\[1\]\.input"):
        await service.runs.start(ADMIN, [one, wire.StartRun("flow", "2")], batch=True)
    with pytest.raises(Conflict):
        await service.runs.start(ADMIN, [one, keyed, wire.StartRun("flow", 3, key="k")], batch=True)
    assert count(db) == 0
    runs = await service.runs.start(ADMIN, [keyed, one, keyed], batch=True)
    assert [plain(run.input) for run in runs] == [2, 1, 2]
    assert (runs[0].id, count(db)) == (runs[2].id, 2)


async def test_a_run_keeps_the_versions_that_it_started_with(service):
    parent = {"a": {**AGENT, "next": "b"}, "b": {"kind": "workflow", "workflow": "child"}}
    await publish(service, {"a": {"kind": "exit", "input": "old"}}, "child")
    await publish(service, parent)
    run = await start(service)
    await publish(service, {"a": {"kind": "exit", "input": "new"}}, "child")
    assert [(await publish(service, parent)).created for _ in range(2)] == [True, False]
    runs = [run, await start(service), await start(service, version=1)]
    for held in await claim(service, limit=3):
        await submit(service, held)
    assert [plain((await ended(service, run)).output) for run in runs] == ["old", "new", "old"]


async def test_of_a_cancel_and_a_result_the_first_wins_and_the_other_is_told(service):
    await publish(service, {"a": AGENT})
    run, held = await start(service), await next_claim(service)
    assert (await service.runs.cancel(ADMIN, run.id)).status == "cancelled"
    with pytest.raises(Conflict, match="was cancelled"):
        await submit(service, held)

    run = await start(service)
    await submit(service, await next_claim(service))
    with pytest.raises(Conflict, match="already ended as completed"):
        await service.runs.cancel(ADMIN, run.id)


async def test_children_that_finish_during_their_parents_cancel_each_get_one_outcome(service, database, db):
    await publish(service, {"m": {"kind": "map", "each": AGENT, "concurrency": 201}})
    run = await start(service, list(range(201)))
    await eventually(lambda: ready(db) == 201)
    held = [*await claim(service, limit=100), *await claim(service, limit=100)]
    halfway = asyncio.Event()

    async def finish(server, share):
        for one in share:
            try:
                accepted.add((await submit(server, one)).run_id)
            except Conflict as refused:
                assert refused.code == "claim_cancelled"
            if len(accepted) >= 50:
                halfway.set()

    async def cancel():
        await halfway.wait()
        return await service.runs.cancel(ADMIN, run.id)

    accepted = set()
    async with open_service(database) as other:
        finishing = [finish([service, other][n % 2], held[n::10]) for n in range(10)]
        cancelled, *_ = await asyncio.gather(cancel(), *finishing)
    assert cancelled.status == "cancelled"
    assert {id for (id,) in db.execute("SELECT id::text FROM runs WHERE status = 'completed'")} == accepted
    assert count(db, "status = 'cancelled'") == 202 - len(accepted)


@pytest.mark.parametrize("nested", [False, True], ids=["flat", "nested"])
async def test_a_map_too_wide_to_have_in_hand_fails_is_retried_and_is_cancelled(database, db, nested):
    width = DESCENDANTS_IN_HAND + 100
    wide, items = {"kind": "map", "each": AGENT, "concurrency": width}, list(range(width))
    if nested:
        wide, items = {"kind": "map", "each": wide}, [items[:10], items[10:]]

    async with open_service(database, sweep=False) as service:

        async def sweep_until(condition):
            async def swept():
                await service.sweeper.sweep()
                return condition()

            await eventually(swept)

        await publish(service, {"m": wide})
        run = await start(service, items)
        await sweep_until(lambda: ready(db) == width)
        kept, broken = await claim(service, limit=2)
        [(last,)] = db.execute("SELECT run_id || '.' || step FROM work ORDER BY sort_key DESC LIMIT 1")
        far = await service.work.claim_one(ADMIN, last, wire.ClaimOne())
        await submit(service, kept)
        await fail(service, broken, retryable=False)
        await sweep_until(lambda: count(db, "parent_id IS NULL AND status = 'failed'"))
        assert await claim(service) == []
        assert (await service.runs.get(run.id)).error.code == "child_failed"
        with pytest.raises(Conflict, match="was cancelled"):
            await submit(service, far)
        await sweep_until(lambda: not count(db, "status = 'running'"))

        await service.runs.retry(ADMIN, run.id, wire.RetryRun())
        await sweep_until(lambda: ready(db) == width - 1)
        await service.runs.cancel(ADMIN, run.id)
        assert await claim(service) == []
        assert count(db, "status = 'running'") > 0
        await sweep_until(lambda: not count(db, "status = 'running'"))
        assert count(db, "status = 'completed'") == 1


async def test_a_run_fails_once_its_whole_tree_has_stopped_and_a_retry_finishes_it(database, db, monkeypatch):
    monkeypatch.setattr("turnout.store.write.loader.DESCENDANTS_IN_HAND", 3)
    monkeypatch.setattr("turnout.store.write.batch.TREE_SECONDS", 60)
    async with open_service(database, sweep=False) as service:
        await publish(service, {"m": {"kind": "map", "each": {"kind": "map", "each": AGENT}}})
        run = await start(service, [list(range(12))])
        kept, broken = await claim(service, limit=2)
        await submit(service, kept, "kept")
        await fail(service, broken, retryable=False)
        assert (await claim(service), (await service.runs.get(run.id)).status) == ([], "running")
        await service.sweeper.sweep()
        await service.runs.retry(ADMIN, run.id, wire.RetryRun())
        while held := await claim(service, limit=100):
            await asyncio.gather(*(submit(service, one, plain(one.input)) for one in held))
        assert plain((await ended(service, run)).output) == [["kept", *range(1, 12)]]


async def test_a_join_of_ten_thousand_waits_for_the_last(service):
    body = {
        "if": {"kind": "condition", "cases": [{"path": "", "equals": 9_999, "next": "held"}]},
        "held": AGENT,
    }
    await publish(service, {"m": {"kind": "map", "each": {"nodes": body}, "concurrency": 250}})
    assert plain((await ended(service, await start(service, []))).output) == []
    run = await start(service, list(range(10_000)))
    last = await next_claim(service)

    async def all_but_one():
        return (await service.runs.get(run.id)).waiting_on.children == wire.Progress(10_000, 1, 9_999, 0)

    await eventually(all_but_one)
    await submit(service, last, 9_999)
    assert plain((await ended(service, run)).output) == list(range(10_000))


async def test_a_long_loop_goes_on_over_many_transactions_and_can_be_cancelled(service, db, monkeypatch):
    monkeypatch.setattr("turnout.store.write.batch.TREE_SECONDS", 0.002)
    loop = {
        "add": {"kind": "transform", "input": "{{ input + 1 }}", "next": "check"},
        "check": {"kind": "condition", "cases": [{"when": "{{ input != 500 }}", "next": "add"}]},
    }
    await publish(service, loop, limits={"steps": 1_000_000})
    endless, run = await start(service, 500), await start(service, 0)
    assert run.waiting_on.reason == "engine"
    assert plain((await ended(service, run)).output) == 500
    assert (await service.runs.cancel(ADMIN, endless.id)).status == "cancelled"
    [(steps,)] = db.execute(
        "SELECT count(*) FROM history WHERE run_id = %s AND type = 'step.started'", [run.id]
    )
    assert steps == 1000


async def test_a_waiting_run_says_what_it_waits_for(service):
    async def waiting(run):
        on = (await service.runs.get(run.id)).waiting_on
        return on and (on.reason, on.message)

    await publish(service, {"a": {**AGENT, "queue": "legal", "context": {"tools": ["web"]}}}, "child")
    await publish(service, {"m": {"kind": "map", "each": {"kind": "workflow", "workflow": "child"}}})
    await publish(service, {"a": {"kind": "task", "name": "resize"}}, "code")
    untaken = 'No agent has claimed it from the queue "legal". It needs the tool "web".'

    run = await start(service, workflow="child")
    assert await waiting(run) == ("available", untaken)
    held = await next_claim(service, worker="agent-1", tools=["web"])
    assert await waiting(run) == ("claimed", "agent-1 is on attempt 1 of 3.")
    await fail(service, held, "Offline.", retry_after=3600)
    assert await waiting(run) == ("retry", "Attempt 2 of 3 is scheduled, after: Offline.")
    await service.runs.cancel(ADMIN, run.id)
    assert await waiting(run) is None

    assert await waiting(await start(service, [1, 2])) == (
        "children",
        f'0 of 2 children have ended. At "a": {untaken}',
    )
    assert "No worker is running" in (await waiting(await start(service, workflow="code")))[1]


async def test_a_step_shows_its_outcome_even_if_its_output_is_reshaped(service, api):
    await publish(service, {"a": {"kind": "agent", "prompt": "Go.", "outcomes": ["yes", "no"], "output": 1}})
    run = await start(service)
    await submit(service, await next_claim(service), {"outcome": "no"})
    assert [(step.outcome, step.output) async for step in api.steps(run.id)] == [("no", 1)]
    assert [event.data["outcome"] async for event in api.history(run.id) if "outcome" in event.data] == ["no"]
