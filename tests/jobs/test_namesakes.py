"""Two functions that take one task name by default."""

import runpy

import psycopg
import pytest

from tests.support.processes import ADMIN_TOKEN
from tests.support.worker import register
from turnout import Invalid, RunFailed, tasks
from turnout.enqueueing import backends

BOTH = r"billing\.jobs\.notify\(invoice_id\).*shop\.tasks\.notify\(user_id\).*name="


@pytest.fixture
def load(settings, tmp_path):
    def load(module, parameters, options="", run_name=None):
        """Import a `notify`, as a new process would."""
        file = tmp_path / f"{module.replace('.', '/')}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        (file.parent / "__init__.py").touch()
        file.write_text(f"from turnout import task\n@task({options})\ndef notify({parameters}): return 'ran'")
        tasks._registry.clear()
        return runpy.run_path(str(file), run_name=run_name or module)["notify"]

    return load


def test_a_namesake_of_the_workers_function_is_refused_on_every_road(load, database, cluster, monkeypatch):
    load("shop.tasks", "user_id")
    register(database)
    notify = load("billing.jobs", "invoice_id")
    with psycopg.connect(database) as connection:
        for road in (notify, notify.using(connection=connection)):
            with pytest.raises(Invalid, match=BOTH):
                road.enqueue(5)
    cluster.serve_in_thread()
    monkeypatch.delenv("TURNOUT_DATABASE_URL")
    monkeypatch.setenv("TURNOUT_URL", cluster.url)
    monkeypatch.setenv("TURNOUT_TOKEN", ADMIN_TOKEN)
    client = cluster.client()
    for start in (notify.enqueue, lambda input: client.start(notify, input)):
        with pytest.raises(Invalid, match=BOTH):
            start(5)
    assert [each.version for each in client.tasks()] == [1] and not list(client.runs())
    assert load("shop.moved", "user_id").enqueue(5).id
    backends.close()


@pytest.mark.heavy
def test_a_queued_job_of_a_namesake_fails_unretried_and_those_of_ordinary_deploys_run(
    load, cluster, tmp_path
):
    def ordinary():
        yield load("shop.old", "user_id").enqueue(5)
        yield load("shop.tasks", "user").enqueue(5)
        yield load("shop.tasks", "user", run_name="__main__").enqueue(5)
        yield load("shop.tasks", "user", run_name="src.shop.tasks").enqueue(5)
        yield load("billing.jobs", "invoice_id", "name='notify'").enqueue(5)

    foreign = load("billing.jobs", "invoice_id", "retry={'attempts': 3, 'delay': '1h'}").enqueue(5)
    jobs = list(ordinary())
    load("shop.tasks", "user_id")
    cluster.worker("--import", tmp_path / "shop/tasks.py")
    with pytest.raises(RunFailed, match=BOTH):
        foreign.result(30)
    assert [job.result(30) for job in (*jobs, *ordinary())] == ["ran"] * 10
