import json
import socket

import psycopg

from tests.support.service import new_token, publish, start
from turnout.service.core import open_service
from turnout.service.monitoring import diagnosis
from turnout.store import queries


def troubles(result):
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["ok"] else 1)
    return {
        (one["check"], one["status"]): one["message"] for one in report["findings"] if one["status"] != "ok"
    }


async def test_on_a_new_machine_it_makes_nothing(turnout, tmp_path):
    result = await turnout("doctor")
    assert result.exit_code == 0
    assert "There is none yet" in result.stdout
    assert list(tmp_path.iterdir()) == []

    (tmp_path / "profiles.yaml").write_text("a: [")
    result = await turnout(
        "doctor", "--json", "--profiles", tmp_path / "profiles.yaml", postgres_bin=tmp_path
    )
    assert "there is no Postgres 14 or later" in troubles(result)["database", "fault"]
    assert "profiles.yaml" in troubles(result)["profile", "fault"]


async def test_with_only_a_url_and_a_token_it_names_work_that_nobody_can_take(turnout, service, server_url):
    remote = {"url": server_url, "token": await new_token(service, "agent")}
    assert troubles(await turnout("doctor", "--json", **remote)).keys() == {("workers", "warning")}

    await publish(service, {"a": {"kind": "script", "command": "true", "queue": "gpu"}})
    await start(service)
    elsewhere = '{"kinds": ["script"], "queues": ["default"]}'
    await queries.report_worker(service.store, "worker-1", elsewhere, 1, 600, lingering=0, stuck=0)
    [(fault, message)] = troubles(await turnout("doctor", "--json", **remote)).items()
    assert fault == ("work", "fault")
    assert message.endswith(
        'No running worker has the queue "gpu". Start one with `turnout worker --queue gpu`.'
    )

    stranger = await turnout("doctor", "--json", url=server_url, token="unknown")
    assert "token is not known" in troubles(stranger)["server", "fault"]


async def test_with_the_server_down_it_examines_the_database(turnout, database, db, clock, monkeypatch):
    monkeypatch.setattr(diagnosis, "_OLD_TRANSACTION_SECONDS", 0)
    async with open_service(database, sweep=False) as service:
        await publish(service, {"rest": {"kind": "wait", "duration": "1m"}})
        await start(service)
    clock.advance(3600)
    db.execute(f"ALTER DATABASE {db.info.dbname} SET synchronous_commit = off")
    with socket.socket() as closed, psycopg.connect(database, application_name="report") as reader:
        closed.bind(("127.0.0.1", 0))
        reader.execute("SELECT pg_current_xact_id()")
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        found = troubles(await turnout("doctor", "--json", url=url, token="any", database_url=database))
        assert f"pg_terminate_backend({reader.info.backend_pid})" in found["transactions", "warning"]
    assert url in found["server", "fault"]
    assert "0:59:" in found["timers", "fault"]
    assert "synchronous_commit is off" in found["durability", "warning"]
    assert db.execute("SELECT status FROM runs").fetchall() == [("running",)]


async def test_a_database_that_cannot_be_used_is_a_fault_and_stays_as_it_is(turnout, empty_database):
    with psycopg.connect(empty_database, autocommit=True) as db:
        db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_read_only = on")
        found = troubles(await turnout("doctor", "--json", database_url=empty_database))
        assert "read-only" in found["database", "fault"]
        assert "Run `turnout migrate`" in found["migrations", "fault"]
        absent = empty_database.replace(db.info.dbname, "absent")
    assert (
        "does not exist"
        in troubles(await turnout("doctor", "--json", database_url=absent))["database", "fault"]
    )
