"""Waking those who wait for work."""

import psycopg

from tests.support.service import publish, start
from turnout.definition.model.lanes import Lane
from turnout.engine import machine
from turnout.store.connections import notifications
from turnout.store.write.commands import OnRun


async def test_ready_work_that_was_only_locked_is_announced_again(service, database):
    await publish(service, {"go": {"kind": "agent", "prompt": "Go."}})
    run = await start(service)
    async with await psycopg.AsyncConnection.connect(database, autocommit=True) as ear:
        await ear.execute(f"LISTEN {notifications.WORK}")
        await service.store.commit(OnRun(run.id, machine.wake))
        heard = [notice.payload async for notice in ear.notifies(timeout=30, stop_after=1)]
    assert heard == [notifications.lane_offered(Lane("agent", "default").identity())]
