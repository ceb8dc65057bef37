"""The names of lanes' Procrastinate queues."""

from tests.support.service import eventually, publish, start
from turnout.definition.model.lanes import Lane
from turnout.store.admin.schema import MIGRATIONS
from turnout.store.write.jobs import job_queue

NAMES = ["t" * 27, "t" * 28, "é" * 14, "shop.orders.tasks.send_the_order_confirmation"]


async def test_a_task_with_a_long_name_is_queued_where_its_worker_looks(service, db):
    for name in NAMES:
        await publish(service, {"a": {"kind": "task", "name": name}})
        await start(service)
    expected = {(job_queue(Lane("task", "default", name)),) for name in NAMES}

    await eventually(lambda: set(db.execute("SELECT queue_name FROM turnout.procrastinate_jobs")) == expected)

    db.execute("UPDATE turnout.lanes SET job_queue = 'task:default:' || task")  # as 0.1.0 stored them
    with db.transaction():
        db.execute("SET LOCAL search_path = turnout")
        db.execute((MIGRATIONS / "versions/0003_turnout/job_queues.sql").read_text())
    assert set(db.execute("SELECT job_queue FROM turnout.lanes")) == expected
