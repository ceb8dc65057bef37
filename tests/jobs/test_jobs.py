"""Enqueueing, waiting and cancelling: in the database, through a server, and on a caller's connection."""

import asyncio
import pickle
import runpy
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

import turnout
from tests.support.processes import ADMIN_TOKEN
from turnout import Invalid, NotFound, RunFailed, StartRun, Unavailable
from turnout.enqueueing import backends
from turnout.store.embedded import embedded_postgres

TASKS = Path(__file__).with_name("shop_tasks.py")


@pytest.fixture
def shop(settings):
    return SimpleNamespace(**runpy.run_path(str(TASKS)))


@pytest.mark.parametrize("road", ["database", pytest.param("server", marks=pytest.mark.heavy)])
def test_jobs_are_enqueued_read_and_cancelled(road, shop, cluster, monkeypatch):
    cluster.worker("--import", TASKS, "--queue", "default", "--queue", "mail")
    if road == "server":
        cluster.serve_in_thread()
        monkeypatch.delenv("TURNOUT_DATABASE_URL")
        monkeypatch.setenv("TURNOUT_URL", cluster.url)
        monkeypatch.setenv("TURNOUT_TOKEN", ADMIN_TOKEN)
    job = shop.send.enqueue(7, email="a", on=date.max)
    assert job.result(30) == shop.Receipt(order=7, on=date.max)
    assert shop.send.job(job.id).result() == pickle.loads(pickle.dumps(job)).result() == job.result()
    assert not job.cancel()
    assert shop.divide.using(queue="mail").enqueue(8, by=2).result(30) == 4
    assert turnout.results(shop.divide.enqueue_many(range(150)), timeout=30) == list(range(150))
    assert shop.divide.job(turnout.enqueue("divide", 3)).result(30) == 3
    with pytest.raises(RunFailed, match="ZeroDivisionError"):
        shop.divide.enqueue(1, 0).result(30)
    with pytest.raises(NotFound, match=r"No workflow .* No task"):
        turnout.enqueue("nothing")

    later = shop.divide.using(delay=timedelta(hours=1), key="once")
    waiting, unserved = later.enqueue(1), shop.divide.using(queue="unserved").enqueue(1)
    assert later.enqueue(1) == waiting
    with pytest.raises(TimeoutError, match="unserved"):
        unserved.result(0.05)
    assert waiting.cancel() and waiting.cancel()
    with pytest.raises(RunFailed, match="cancelled"):
        waiting.result()

    async def from_a_loop():
        jobs = await asyncio.gather(*map(shop.nested.aenqueue, (2, 4)))
        assert await unserved.acancel()
        return await turnout.aresults(jobs + await shop.divide.aenqueue_many([3]), timeout=30)

    assert asyncio.run(from_a_loop()) == [1, 2, 3]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: shop.divide.enqueue(n).result(30), range(8))) == list(range(8))


def test_a_client_takes_a_function_and_models(shop, cluster):
    shop.send.enqueue(1, "registers it")
    cluster.serve_in_thread()
    client, input = cluster.client(), {"order": 7, "email": "a", "on": date.max}
    runs = [client.start(shop.send, input), *client.start_many([StartRun(task=shop.send, input=input)])]
    assert [(run.workflow, run.input["on"]) for run in runs] == [("task:send", "9999-12-31")] * 2
    with pytest.raises(Invalid, match=r"\$.on: "):
        client.start(task=shop.send, input=input | {"on": "soon"})


async def test_jobs_on_a_connection_commit_with_it_and_are_read_from_its_database(
    shop, database, monkeypatch
):
    monkeypatch.setenv("TURNOUT_DATABASE_URL", "not the one to use")
    with psycopg.connect(database) as connection:
        lost = shop.divide.using(connection=connection).enqueue(1)
        connection.rollback()
        kept = shop.divide.using(connection=connection).enqueue_many([1, 2])
    with pytest.raises(NotFound, match="once that has committed"):
        lost.result()
    async with await psycopg.AsyncConnection.connect(database) as connection:
        divide = shop.divide.using(connection=connection)
        with pytest.raises(Invalid, match="aenqueue"):
            divide.enqueue(3)
        kept.append(await divide.aenqueue(3))
        assert await divide.job(kept[0].id).acancel()
    assert [job.cancel() for job in kept] == [True] * 3


def test_many_inputs_are_all_checked_first_unless_they_stream(shop, db, monkeypatch):
    monkeypatch.setattr("turnout.limits.BATCH_RUNS", 2)
    inputs = [1, 2, 3, "x"]
    with pytest.raises(Invalid, match="Item 3: "):
        shop.divide.enqueue_many(inputs)
    assert db.execute("SELECT count(*) FROM runs").fetchone() == (0,)
    with pytest.raises(Invalid, match="first 2 jobs were enqueued"):
        shop.divide.enqueue_many(iter(inputs))
    assert db.execute("SELECT count(*) FROM runs").fetchone() == (2,)
    assert shop.divide.enqueue_many([]) == turnout.results([]) == []


def test_many_inputs_that_are_too_large_to_keep_encoded_all_start_in_order(shop, db, monkeypatch):
    monkeypatch.setattr("turnout.jobs.orders._KEPT_BYTES", 150)
    with pytest.raises(Invalid, match="Item 3: "):
        shop.divide.enqueue_many([1, 2, 3, "x"])
    ids = [job.id for job in shop.divide.enqueue_many(range(1, 6))]
    inputs = dict(db.execute("SELECT run_id::text, value FROM history WHERE seq = 1").fetchall())
    assert inputs == dict(zip(ids, "12345", strict=True))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"delay": "soon"}, "not a duration"),
        ({"delay": 1, "start_at": "2030-01-01T00:00:00Z"}, "not both"),
        ({"queue": "a/b"}, "queue must be one line"),
        ({"priority": "high"}, "priority"),
        ({"key": "one"}, "A key stands for one job"),
    ],
)
def test_a_bad_option_is_refused(shop, options, words):
    with pytest.raises(Invalid, match=words):
        shop.divide.using(**options).enqueue_many([1])


def test_a_lost_connection_is_replaced(shop, db):
    first = shop.divide.enqueue(1)
    others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'turnout'"
    assert db.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}").fetchall()
    assert shop.divide.enqueue(2) != first and first.cancel()
    assert db.execute("SELECT count(*) FROM runs").fetchone() == (2,)


def test_a_wrong_database_is_named_each_time(shop, monkeypatch):
    monkeypatch.setenv("TURNOUT_DATABASE_URL", "mysql://shop")
    for _ in range(2):
        with pytest.raises(Unavailable, match="TURNOUT_DATABASE_URL is not a Postgres URL"):
            shop.divide.enqueue(1)


_FORKING = """
import os, sys
from shop_tasks import divide
assert divide.enqueue(1).result(30) == 1
for number in range(3):
    if not os.fork():
        sys.exit(divide.enqueue(number).result(30) - number)
assert [os.wait()[1] for _ in range(3)] == [0] * 3
print(divide.enqueue(42).result(30))
"""


@pytest.mark.heavy
def test_forked_children_and_their_parent_all_enqueue(cluster):
    shutil.copy(TASKS, cluster.folder)
    cluster.worker("--import", TASKS)
    program = cluster.spawn("forking", program=("-c", _FORKING))
    assert (program.popen.wait(60), program.log) == (0, "42\n")


@pytest.mark.heavy
def test_a_task_enqueues_into_the_embedded_database_with_no_server(cluster, shop, embedded_folder):
    del cluster.env["TURNOUT_DATABASE_URL"]
    cluster.env["TURNOUT_DATA_DIR"] = str(embedded_folder)
    with embedded_postgres(embedded_folder) as url:
        worker = cluster.worker("--import", TASKS)
        with psycopg.connect(url, autocommit=True) as connection:
            ids = shop.fan_out.using(connection=connection).enqueue(2).result(30)
            assert turnout.results(map(shop.divide.using(connection=connection).job, ids)) == [0, 1]
        backends.close()
        assert worker.stop() == 0


@pytest.fixture
def embedded_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # As root, Postgres runs under another account.
        yield Path(folder, "data")


def test_a_shared_job_is_found_by_its_whole_input_and_keeps_its_queue(settings, db):
    @turnout.task(debounce={"key": "{{ input.customer }}", "delay": "1h"})
    def sync(change: dict, full: bool = False): ...

    job = sync.using(queue="slow").enqueue({"customer": 7})
    assert sync.using(queue="slow").enqueue({"customer": 7}, full=True) == job
    [(cursor,)] = db.execute("SELECT cursor::text FROM runs")
    assert "slow" in cursor
