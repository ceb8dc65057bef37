"""A server session that dies in the middle of a COMMIT, behind PgBouncer."""

from tests.operations.pooler import pgbouncer
from tests.support.service import ADMIN, publish, start
from turnout.service.core import open_service

DIE_AT_THE_NEXT_COMMIT = """
CREATE SEQUENCE commits;
CREATE FUNCTION die_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF nextval('commits') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER die_once AFTER INSERT ON history INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION die_once();
"""


async def test_its_transaction_is_replayed(database, db):
    """Postgres and the pooler each send an error, which psycopg does not report as a lost connection."""
    with pgbouncer(database) as url:
        async with open_service(url, sweep=False) as service:
            await publish(service, {"a": {"kind": "agent", "prompt": "Go."}})
            run = await start(service)
            db.execute(DIE_AT_THE_NEXT_COMMIT)
            assert (await service.runs.cancel(ADMIN, run.id)).status == "cancelled"
    assert db.execute("SELECT count(*) FROM history WHERE type = 'run.cancelled'").fetchone() == (1,)
