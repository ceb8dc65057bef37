"""`ordered_by` on real workers."""

import re
from itertools import groupby
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.support.waiting import wait_until
from turnout import StartRun, enqueue

ACCOUNTS, EACH = 20, 50


def kill_while_it_works(worker, db):
    """Its leases are then cut short, so that the test need not wait them out."""
    name, children = [f"%-{worker.pid}-%"], psutil.Process(worker.pid).children(recursive=True)
    wait_until(
        lambda: db.execute("SELECT FROM work WHERE state = 'claimed' AND worker LIKE %s", name).rowcount
    )
    worker.kill()
    psutil.wait_procs(children, timeout=5)
    db.execute("DELETE FROM workers WHERE name LIKE %s", name)
    db.execute(
        "UPDATE work SET lease_until = clock(), due_at = clock() WHERE state = 'claimed' AND worker LIKE %s",
        name,
    )


@pytest.mark.heavy
def test_a_thousand_jobs_keep_their_order_on_four_workers_through_failures_and_a_kill(cluster, database, db):
    def completed():
        return db.execute("SELECT FROM runs WHERE status = 'completed'").rowcount

    options = ("--import", Path(__file__).with_name("ordered_tasks.py"), "--concurrency", 4)
    workers = [cluster.spawn("worker", *options) for _ in range(4)]
    cluster.serve_in_thread()
    client = cluster.client()
    for worker in workers:
        worker.await_log("slots")
    with psycopg.connect(database) as connection:
        for number in range(EACH):
            inputs = [{"account": account, "number": number} for account in range(ACCOUNTS)]
            if number % 5:
                client.start_many(StartRun(task="post", input=input) for input in inputs)
                continue
            for input in inputs:
                enqueue("post", input, connection=connection)
            connection.commit()
            if number == 20:
                kill_while_it_works(workers[0], db)
    wait_until(lambda: completed() == ACCOUNTS * EACH, timeout=120)

    for account in range(ACCOUNTS):
        log = (cluster.folder / f"account-{account}.log").read_text()
        attempts = [(int(number), int(attempt)) for number, attempt in re.findall(r"(\d+) (\d+)", log)]
        assert attempts == sorted(attempts)  # So no attempt overlaps another, or comes out of turn.
        assert [number for number, _ in groupby(number for number, _ in attempts)] == list(range(EACH))
    assert db.execute("SELECT FROM history WHERE type = 'attempt.failed'").rowcount > 100
    assert db.execute("SELECT FROM ordered_jobs").rowcount == 0
