"""`/ready` and `doctor` try a real write, and say what stops it."""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support.postgres import with_database
from tests.support.processes import ADMIN_TOKEN, cluster_on
from tests.support.replication import new_node
from tests.support.service import eventually, publish, start
from tests.support.waiting import wait_until
from tests.support.worker import working
from turnout import Client
from turnout.errors import Unavailable
from turnout.store.connections import pools

FLOW = {"a": {"kind": "agent", "prompt": "Go."}}
REFUSE = """
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE 'No space left on device' USING ERRCODE = 'disk_full'; END $$"""


def refuse_writes(db, table):
    db.execute(REFUSE)
    db.execute(f"CREATE TRIGGER refuse BEFORE INSERT ON {table} EXECUTE FUNCTION refuse()")


async def test_callers_share_one_write_which_needs_new_space_and_leaves_no_row(service, db):
    db.execute("ALTER TABLE write_probes SET (autovacuum_enabled = off)")
    db.execute("TRUNCATE write_probes")
    for _ in range(3):
        await asyncio.gather(*(service.readiness.require() for _ in range(50)))
    [(pages, rows)] = db.execute("SELECT pg_relation_size('write_probes') / 8192, count(*) FROM write_probes")
    assert rows == 0
    assert 3 <= pages < 10  # The service also looks by itself.


async def test_a_database_that_was_read_only_is_used_again_at_once(service, db, http, caplog, monkeypatch):
    monkeypatch.setattr(pools, "PATIENCE_SECONDS", 0.2)
    await publish(service, FLOW)
    # It holds for as long as each session that begins under it.
    db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_read_only = on")
    others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'turnout'"
    db.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}")

    refusal = await http.get("/ready")
    assert (refusal.status_code, refusal.json()["code"]) == (503, "not_ready")
    assert "read-only" in refusal.json()["detail"]
    assert "Not ready. The database is read-only" in caplog.text

    async def names_the_cause():
        response = await http.put("/v1/projects/shop", json={})
        assert response.status_code == 503
        return "read-only" in response.json()["detail"]

    await eventually(names_the_cause)
    db.execute(f"ALTER DATABASE {db.info.dbname} RESET default_transaction_read_only")
    assert (await http.get("/ready")).is_success
    await start(service)


async def test_a_start_that_finds_no_room_counts_though_the_trial_write_has_some(service, db, http, caplog):
    await publish(service, FLOW)
    refuse_writes(db, "history")
    with pytest.raises(Unavailable, match="full disk"):
        await start(service)
    assert "full disk" in (await http.get("/ready")).json()["detail"]
    assert "No space left on device" in caplog.text


async def test_a_worker_warns_once_while_it_cannot_renew_its_leases(service, db, tmp_path, caplog):
    caplog.set_level("INFO", "turnout")
    refuse_writes(db, "workers")
    async with working(service, tmp_path, lease_seconds=1):
        await eventually(lambda: "has not renewed its leases" in caplog.text)
        db.execute("DROP FUNCTION refuse CASCADE")
        await eventually(lambda: "being renewed again" in caplog.text)
        assert caplog.text.count("No space left on device") == 1


@contextmanager
def small_disk(megabytes):
    with tempfile.TemporaryDirectory(prefix="turnout-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "turnout", folder]
        if subprocess.run(mount, capture_output=True, check=False).returncode:
            pytest.skip("This account may not mount a file system.")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.heavy
async def test_with_a_full_disk_nothing_claims_to_be_healthy(turnout, tmp_path):
    with small_disk(16) as disk, new_node() as node:
        node.start()
        os.chown(disk, node.data.stat().st_uid, node.data.stat().st_gid)
        node.sql(f"CREATE TABLESPACE small LOCATION '{disk}'")
        node.sql("CREATE DATABASE shop TABLESPACE small")
        with cluster_on(url := with_database(node.url, "shop"), tmp_path) as cluster:
            server, client = cluster.serve(), cluster.client()
            client.publish({"name": "flow", "nodes": FLOW})
            client.start("flow")
            probe = httpx.Client(base_url=cluster.url, timeout=30, trust_env=False)
            assert probe.get("/ready").is_success

            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))
            server.await_log("Not ready. The database has a full disk")
            assert "full disk" in probe.get("/ready").json()["detail"]
            result = await turnout("doctor", "--json", url=cluster.url, token=ADMIN_TOKEN, database_url=url)
            assert not json.loads(result.stdout)["ok"]
            assert "No space left on device" in result.stdout
            with (
                Client(cluster.url, ADMIN_TOKEN, retry_for=0) as once,
                pytest.raises(Unavailable, match="full"),
            ):
                once.start("flow", os.urandom(50_000).hex())

            (disk / "filler").unlink()
            wait_until(lambda: probe.get("/ready").is_success)
            probe.close()
            client.start("flow")
