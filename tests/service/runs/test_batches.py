"""A batch of starts under one key, and reading many outputs."""

import asyncio

import pytest

from tests.support.jobs import Jobs
from tests.support.service import ADMIN, claim, plain, publish, start, submit
from turnout import wire
from turnout.errors import Conflict, NotFound
from turnout.service.core import open_service
from turnout.service.runs import batches

AGENT = {"a": {"kind": "agent", "prompt": "Go."}}
THREE = [wire.StartRun("flow", number) for number in range(3)]


def counts(db):
    """How many runs there are, and how many of them have a key."""
    return db.execute("SELECT count(*), count(key) FROM runs").fetchone()


async def test_a_batch_starts_once_even_at_the_same_time_and_stores_one_key(service, database, db):
    await publish(service, AGENT)
    async with open_service(database) as other:
        answers = await asyncio.gather(
            *(each.runs.enqueue(ADMIN, THREE, "k") for each in [service, other] * 4)
        )
    assert answers == [answers[0]] * 8
    assert counts(db) == (3, 1)
    traced = [one.in_trace(f"00-{'a' * 32}-{'b' * 16}-01") for one in THREE]
    runs = await service.runs.start(ADMIN, traced, batch=True, key="k")
    assert [(run.id, plain(run.input)) for run in runs] == list(zip(answers[0], range(3), strict=True))


@pytest.mark.parametrize("other", [THREE[:2], THREE * 2, [*THREE[:2], wire.StartRun("flow", 2, priority=1)]])
async def test_a_key_refuses_another_batch(service, db, other):
    await publish(service, AGENT)
    await service.runs.enqueue(ADMIN, THREE, "k")
    with pytest.raises(Conflict, match="with another request"):
        await service.runs.enqueue(ADMIN, other, "k")
    assert counts(db) == (3, 1)


async def test_a_repeat_is_answered_after_its_workflow_was_archived(service):
    await publish(service, AGENT)
    ids = await service.runs.enqueue(ADMIN, THREE, "k")
    await service.workflows.update(ADMIN, "flow", archived=True)
    assert await service.runs.enqueue(ADMIN, THREE, "k") == ids
    with pytest.raises(Conflict, match="is archived"):
        await service.runs.enqueue(ADMIN, THREE, "another")


async def test_ids_stay_valid_where_their_count_wraps(service, monkeypatch):
    await publish(service, AGENT)
    monkeypatch.setattr(batches, "new_id", lambda: "00000000-0000-7000-8000-0001fffffffe")
    ids = await service.runs.enqueue(ADMIN, THREE, "k")
    assert [id[-12:] for id in ids] == ["0001fffffffe", "0001ffffffff", "000100000000"]
    assert await service.runs.enqueue(ADMIN, THREE, "k") == ids


async def test_a_batch_that_is_given_an_earlier_run_by_a_key_of_its_own_is_repeated_exactly(service, db):
    await publish(service, AGENT)
    earlier = await start(service, key="own")
    mixed = [*THREE[:2], wire.StartRun("flow", key="own")]
    ids = await service.runs.enqueue(ADMIN, mixed, "k")
    assert ids[2] == earlier.id
    assert (await service.runs.enqueue(ADMIN, mixed, "k"), counts(db)) == (ids, (3, 3))


async def test_a_batch_of_unique_jobs_is_repeated_exactly_after_they_have_started(service):
    await (jobs := Jobs(service)).define("job", unique="{{ input }}")
    starts = [wire.StartRun(task="job", input=input) for input in "aba"]
    ids = await service.runs.enqueue(ADMIN, starts, "k")
    assert ids[0] == ids[2] != ids[1]
    assert len(await jobs.claim()) == 2
    assert await service.runs.enqueue(ADMIN, starts, "k") == ids


async def test_a_repeat_names_a_run_that_is_no_longer_kept(service, db):
    await publish(service, {"a": {"kind": "transform"}})
    *_, last = await service.runs.enqueue(ADMIN, THREE, "k")
    db.execute(
        "WITH gone AS (DELETE FROM history WHERE run_id = %s) DELETE FROM runs WHERE id = %s", [last] * 2
    )
    with pytest.raises(NotFound, match=last):
        await service.runs.start(ADMIN, THREE, batch=True, key="k")


async def test_outputs_are_given_for_the_runs_that_have_ended(service):
    await publish(service, AGENT)
    done, cancelled, waiting = ids = await service.runs.enqueue(ADMIN, THREE, None)
    await submit(service, *await claim(service, run=done), {"n": 2**80})
    await service.runs.cancel(ADMIN, cancelled)
    await service.runs.pause(ADMIN, waiting)
    found = plain(await service.runs.outputs([*ids, ADMIN.id]))
    assert {one["id"]: (one["status"], one["output"]) for one in found} == {
        done: ("completed", {"n": 2**80}),
        cancelled: ("cancelled", None),
    }
