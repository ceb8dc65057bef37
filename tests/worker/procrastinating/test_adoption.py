"""A worker runs the tasks of a user's own Procrastinate app, as they are."""

import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.support.waiting import wait_until
from tests.worker.site import Site, task
from turnout import Invalid

HERE = Path(__file__).parent


@pytest.fixture
def shop(cluster):
    """The app's files in the worker's folder, with its tables beside Turnout's schema."""
    for file in HERE.glob("shop_*.py"):
        shutil.copy(file, cluster.folder)
    cluster.env["SHOP_DATABASE"] = cluster.database
    return cluster


def procrastinate(cluster, *arguments):
    command = [sys.executable, "-m", "procrastinate", "--app", "shop_app.app", *arguments]
    subprocess.run(command, cwd=cluster.folder, env=cluster.env, check=True, capture_output=True)


def test_tasks_keep_their_names_options_and_retries(shop):
    site = Site(shop, tasks="shop_app")
    client = site.client

    def job(name, /, **input):
        return client.start(task=name, input=input or None).id

    assert site.result(
        site.start(task("shop_jobs.find"), task("mail:shop_jobs.send"), input={"id": "7"})
    ) == ("Hello, str 7")
    assert site.result(job("mail:old_send", to="Ann", subject="Hi")) == "Hi, Ann"
    assert site.result(job("decorated", n=1)) == ["session", 1]
    assert site.result(job("tidy")) is None
    registered = {one.name: one for one in client.tasks()}
    assert not [name for name in registered if "builtin" in name]
    sender = registered["mail:shop_jobs.send"]
    assert (sender.queue, sender.priority, sender.description) == ("mail", 7, "Send a mail.")
    with pytest.raises(Invalid, match="to"):
        job("mail:old_send", subject="Hi")
    assert (
        "$.sbject"
        in site.ended(site.start(task("mail:old_send"), input={"to": 1, "sbject": 2})).error.message
    )

    looked = job("look", ctx=1)
    assert site.result(looked) == ["look", {"ctx": 1}, False, "eu", ["worker-wide", "own"]]
    [id] = {attempt.log.split()[0] for attempt in next(client.steps(looked)).attempts}
    assert int(id) < 0

    attempts = {
        job("picky", error="OSError"): 3,
        job("picky", error="KeyError"): 1,
        job("picky", error="abort"): 1,
        job("custom", retries=4): 5,
        job("custom"): 1,  # The strategy itself raises.
        site.start(task("picky"), input={"error": "OSError"}): 3,
    }
    assert {run: site.ended(run) and len(site.attempts(run)) for run in attempts} == attempts
    waiting = job("patient")
    failed = wait_until(lambda: [one for one in client.history(waiting) if one.type == "attempt.failed"])[0]
    wait = datetime.fromisoformat(failed.data["retry_at"]) - failed.at
    assert wait.total_seconds() == pytest.approx(1500, abs=60)

    for notice in ("side by side: mail:shop_jobs.send.", "starts these: tidy.", "not run: around_every_job."):
        assert site.worker.log.count(notice) == 1


@pytest.mark.heavy
def test_a_task_defers_through_its_own_app_for_its_own_worker(shop):
    procrastinate(shop, "schema", "--apply")
    site = Site(shop, tasks="shop_app")
    names = ["fan_out", "fan_out_async"] * 4  # They contend for the app's one connection.
    runs = [site.client.start(task=name, input={"count": 10}).id for name in names]
    assert len({id for run in runs for id in site.result(run)}) == 80
    assert site.worker.stop() == 0
    with psycopg.connect(shop.database) as connection:
        query = "SELECT status::text, count(*) FROM public.procrastinate_jobs GROUP BY 1"
        assert connection.execute(query).fetchall() == [("todo", 80)]

    procrastinate(shop, "worker", "--one-shot")
    assert sorted((shop.folder / "recorded").read_text().split()) == ["async"] * 40 + ["sync"] * 40


@pytest.mark.heavy
def test_an_app_that_cannot_connect_says_why(shop):
    shop.env["SHOP_DATABASE"] = make_conninfo(shop.database, dbname="no_such_shop")
    shop.spawn("worker", "--import", "shop_app").await_log('database "no_such_shop" does not exist')


@pytest.mark.heavy
def test_a_turnout_task_keeps_its_name_and_two_apps_may_not_share_one(shop):
    (shop.folder / "moved.py").write_text(
        "import shop_app, turnout\n@turnout.task\ndef tidy():\n    return 'moved'\n"
    )
    site = Site(shop, tasks="moved")
    assert site.result(site.client.start(task="tidy").id) == "moved"
    assert "is run in place of these: tidy." in site.worker.log

    (shop.folder / "other.py").write_text(
        "import procrastinate, procrastinate.testing, shop_app\n"
        "app = procrastinate.App(connector=procrastinate.testing.InMemoryConnector())\n"
        "app.task(name='record')(lambda: None)\n"
    )
    worker = shop.spawn("worker", "--import", "other")
    assert worker.popen.wait(60) != 0
    assert 'Two functions are registered as task "record"' in worker.log
