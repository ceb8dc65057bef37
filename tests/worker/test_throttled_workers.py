"""Four real workers under one throttle, and under a paused queue."""

import asyncio
from itertools import accumulate
from pathlib import Path

import pytest

from tests.support.service import ADMIN, ended, eventually, plain, publish, start
from turnout import wire

TASKS = ("--import", Path(__file__).with_name("throttled_tasks.py"))


async def visits(service, count, **throttle):
    await publish(service, {"visit": {"kind": "task", "name": "visit", "throttle": throttle}})
    return await service.runs.start(ADMIN, [wire.StartRun("flow")] * count)


@pytest.mark.heavy
async def test_four_workers_never_exceed_a_throttle_or_take_from_a_paused_queue(cluster, service, clock, db):
    for worker in [cluster.spawn("worker", *TASKS, "--concurrency", 2) for _ in range(4)]:
        await asyncio.to_thread(worker.await_log, "slots")

    runs = await visits(service, 60, key="slots", concurrency=3)
    done = [plain((await ended(service, run)).output) for run in runs]
    changes = sorted([(one["began"], 1) for one in done] + [(one["ended"], -1) for one in done])
    assert max(accumulate(change for _, change in changes)) == 3
    assert len({one["pid"] for one in done}) > 1

    def left():
        return db.execute("SELECT count(*), count(*) FILTER (WHERE state = 'throttled') FROM work").fetchone()

    await visits(service, 60, key="rate", rate="20/h")
    for held in (40, 20, 0):
        await eventually(lambda held=held: left() == (held, held))
        clock.advance(3601)

    await service.queues.set_paused(ADMIN, "default", True)
    run = await start(service)
    assert (await service.runs.get(run.id, wait=0.3)).waiting_on.reason == "paused"
    await service.queues.set_paused(ADMIN, "default", False)
    assert (await ended(service, run)).status == "completed"
