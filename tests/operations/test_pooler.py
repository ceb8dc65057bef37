import asyncio
from contextlib import ExitStack

import httpx
import psycopg
import pytest

from tests.operations.pooler import POOL_SIZE, pgbouncer
from tests.support import invariants
from tests.support.processes import ADMIN_TOKEN, cluster_on
from tests.support.service import ended, eventually, next_claim, publish, start, submit
from tests.support.waiting import wait_until
from turnout import enqueue
from turnout.service.core import open_service
from turnout.store.connections import pools

FLOW = """
name: flow
nodes:
  fan: {kind: map, each: {kind: script, command: cat}, next: look}
  look: {kind: script, command: 'echo "[$TURNOUT_DIRECT_DATABASE_URL]"', capture: text}
"""
TRACES_LEFT = """
SELECT pg_backend_pid(),
    ARRAY(SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val AND name <> ALL (%s))
    || ARRAY(SELECT statement FROM pg_prepared_statements) || ARRAY(SELECT pg_listening_channels())
    || ARRAY(SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
"""
POOLERS_OWN = ["application_name", "client_encoding", "DateStyle", "TimeZone", "standard_conforming_strings"]
GUARDS = """
SELECT current_setting('search_path'), current_setting('lock_timeout'), current_setting('synchronous_commit'),
    current_setting('idle_in_transaction_session_timeout'), current_setting('transaction_isolation')
"""


def left_in_the_pool(pooled):
    """What an application would find on each of the pool's sessions, which it holds all at once."""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(pooled)) for _ in range(POOL_SIZE)]
        sessions = dict(client.execute(TRACES_LEFT, [POOLERS_OWN]).fetchone() for client in clients)
    assert len(sessions) == POOL_SIZE
    return [trace for traces in sessions.values() for trace in traces]


@pytest.mark.heavy
def test_a_server_a_worker_and_an_application_share_a_pool_and_leave_nothing_in_it(empty_database, tmp_path):
    with pgbouncer(empty_database) as pooled, cluster_on(pooled, tmp_path) as cluster:
        assert left_in_the_pool(pooled) == []
        cluster.env["TURNOUT_DIRECT_DATABASE_URL"] = empty_database
        server, client = cluster.serve(worker=True), cluster.client()
        client.publish(FLOW)
        with psycopg.connect(pooled) as application:
            runs = [enqueue("flow", [1, 2], connection=application, key=str(key)) for key in range(8)]
        assert {client.result(run).strip() for run in runs} == {"[]"}
        assert client.fork(runs[0], "look").forked_from

        def scrape():
            return httpx.get(
                f"{cluster.url}/metrics", headers={"Authorization": f"Bearer {ADMIN_TOKEN}"}
            ).text

        wait_until(lambda: 'turnout_steps_ended_total{queue="default",status="completed"} 25.0' in scrape())
        assert "turnout_workers 1.0" in scrape()
        assert {finding.status for finding in client.diagnose()} == {"ok"}
        with psycopg.connect(empty_database) as direct:
            listeners = (
                "SELECT FROM pg_stat_activity WHERE datname = current_database() AND query ^@ 'LISTEN'"
            )
            assert direct.execute(listeners).rowcount == 2
        assert server.stop() == 0
        assert left_in_the_pool(pooled) == []
    invariants.check(empty_database)


@pytest.mark.parametrize("through_pooler", [True, False])
async def test_every_statement_has_its_guards_whatever_the_database_defaults_to(db, database, through_pooler):
    for default in ("default_transaction_isolation = serializable", "synchronous_commit = off"):
        db.execute(f"ALTER DATABASE {db.info.dbname} SET {default}")
    guards = ("turnout", "2s", "on", "15s", "read committed")
    with ExitStack() as stack:
        url = stack.enter_context(pgbouncer(database)) if through_pooler else database
        async with await pools.open_session(url) as session:
            assert session.pooled == through_pooler
            assert await (await session.execute(GUARDS)).fetchone() == guards
            async with session.cursor() as cursor:  # as Procrastinate asks
                assert await (await cursor.execute(GUARDS)).fetchone() == guards
            with pytest.raises(psycopg.errors.DivisionByZero):
                async with session.transaction():
                    assert await (await session.execute(GUARDS)).fetchone() == guards
                    await session.execute("INSERT INTO paused_queues VALUES ('undone', 'owner')")
                    await session.execute("SELECT 1 / 0")
            assert await (await session.execute("SELECT count(*) FROM paused_queues")).fetchone() == (0,)


async def test_with_no_direct_url_runs_finish_by_polling_even_after_the_pool_loses_its_sessions(db, database):
    with pgbouncer(database) as pooled:
        async with open_service(pooled) as service:
            await publish(service, {"a": {"kind": "agent", "prompt": "Go."}})
            waiting = asyncio.create_task(next_claim(service))
            run = await start(service)
            held = await waiting
            others = "FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user"
            db.execute(f"SELECT pg_terminate_backend(pid) {others} AND pid <> pg_backend_pid()")
            await submit(service, held, "done")
            assert (await ended(service, run)).status == "completed"
            assert not service.store.listener.hearing
        await eventually(lambda: left_in_the_pool(pooled) == [])


async def test_what_needs_a_session_of_its_own_is_refused_through_a_pooler(
    turnout, database, empty_database, tmp_path
):
    with pgbouncer(database) as pooled:
        unmigrated = pooled.replace(
            *(psycopg.conninfo.conninfo_to_dict(url)["dbname"] for url in (database, empty_database))
        )
        for refused in (
            await turnout("migrate", database_url=unmigrated),
            await turnout("backup", tmp_path / "backup", database_url=pooled),
        ):
            assert refused.exit_code == 1
            assert "through a connection pooler. Set TURNOUT_DIRECT_DATABASE_URL" in refused.stderr
        assert list(tmp_path.iterdir()) == []
        astray = await turnout("migrate", database_url=pooled, direct_database_url=empty_database)
        assert "must lead to one database" in astray.stderr
        assert "only through a pooler" in (await turnout("doctor", database_url=pooled)).stdout
        assert left_in_the_pool(pooled) == []
