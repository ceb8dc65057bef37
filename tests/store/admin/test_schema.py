import subprocess
import sys
import uuid

import psycopg
import pytest
from procrastinate.schema import SchemaManager
from psycopg import sql
from psycopg.conninfo import make_conninfo

from tests.support.waiting import wait_until
from turnout.errors import Unavailable
from turnout.store.admin.schema import check_schema, migrate, revisions

MIGRATE = "import sys; from turnout.store.admin.schema import migrate; migrate(sys.argv[1])"

OBJECTS = """
    SELECT relnamespace::regnamespace::text, relname::text FROM pg_class
    WHERE oid >= 16384 AND relnamespace <> 'pg_toast'::regnamespace
    UNION SELECT pronamespace::regnamespace::text, proname FROM pg_proc WHERE oid >= 16384
    UNION SELECT typnamespace::regnamespace::text, typname FROM pg_type WHERE oid >= 16384
"""


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def refusal(operation, url):
    with pytest.raises(Unavailable) as caught:
        operation(url)
    return caught.value


@pytest.fixture
def role(empty_database):
    name = f"role_{uuid.uuid4().hex}"
    execute(empty_database, sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(name)))
    return name


@pytest.mark.heavy
def test_three_processes_can_migrate_at_once(empty_database, database):
    processes = [subprocess.Popen([sys.executable, "-c", MIGRATE, empty_database]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    check_schema(empty_database)
    assert set(execute(empty_database, OBJECTS)) == set(execute(database, OBJECTS))


def test_a_current_schema_is_checked_and_migrated_without_importing_alembic(database):
    program = f"{MIGRATE}; from turnout.store.admin.schema import check_schema; check_schema(sys.argv[1])"
    loaded = subprocess.check_output([sys.executable, "-c", f"{program}; print(*sys.modules)", database])
    assert b"psycopg" in loaded.split()
    assert not {b"alembic", b"sqlalchemy"} & set(loaded.split())


def test_everything_lives_in_the_schema_turnout(database):
    objects = execute(database, OBJECTS)
    assert {schema for schema, _ in objects} == {"turnout"}
    assert {"alembic_version", "procrastinate_jobs"} <= {name for _, name in objects}


def test_an_applications_own_alembic_and_procrastinate_are_left_alone(empty_database):
    execute(empty_database, SchemaManager.get_schema())
    execute(empty_database, "CREATE TABLE alembic_version AS SELECT 'abc123' AS version_num")
    before = set(execute(empty_database, OBJECTS))
    migrate(empty_database)
    after = set(execute(empty_database, OBJECTS))
    assert {entry for entry in after if entry[0] == "public"} == before
    assert execute(empty_database, "SELECT * FROM public.alembic_version") == [("abc123",)]
    functions = "SELECT proname FROM pg_proc WHERE proname ^@ 'procrastinate' AND pronamespace = "
    theirs = set(execute(empty_database, functions + "'public'::regnamespace"))
    assert theirs
    assert theirs <= set(execute(empty_database, functions + "'turnout'::regnamespace"))


@pytest.mark.heavy
def test_a_migration_killed_halfway_is_finished_by_the_next(empty_database, database):
    execute(empty_database, "CREATE SCHEMA turnout")
    with psycopg.connect(empty_database) as obstacle:
        # A late file of Procrastinate's makes this table, and so has to wait for this transaction.
        obstacle.execute("CREATE TABLE turnout.procrastinate_workers ()")
        with subprocess.Popen([sys.executable, "-c", MIGRATE, empty_database]) as process:
            try:
                wait_until(lambda: execute(empty_database, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            finally:
                process.kill()
        obstacle.rollback()
    assert ("turnout", "procrastinate_jobs") in execute(empty_database, OBJECTS)
    assert refusal(check_schema, empty_database).code == "schema_missing"
    migrate(empty_database)
    assert set(execute(empty_database, OBJECTS)) == set(execute(database, OBJECTS))


def test_a_role_that_owns_only_the_schema_can_migrate(empty_database, role):
    execute(empty_database, sql.SQL("CREATE SCHEMA turnout AUTHORIZATION {}").format(sql.Identifier(role)))
    migrate(make_conninfo(empty_database, user=role))
    assert execute(empty_database, "SELECT * FROM turnout.alembic_version") == [(revisions()[-1],)]


def test_a_role_that_may_not_create_the_schema_is_told_the_grant_that_works(empty_database, role):
    url = make_conninfo(empty_database, user=role)
    message = refusal(migrate, url).message
    execute(empty_database, message[message.index("GRANT") :].rstrip("."))
    migrate(url)
    check_schema(url)


def test_a_missing_schema_is_refused_with_what_to_run(empty_database):
    error = refusal(check_schema, empty_database)
    assert error.code == "schema_missing"
    assert "turnout migrate" in error.message


def test_an_older_schema_is_refused_with_what_to_run(database):
    execute(database, "UPDATE turnout.alembic_version SET version_num = '0001'")
    error = refusal(check_schema, database)
    assert error.code == "schema_older"
    assert "turnout migrate" in error.message


@pytest.mark.parametrize("operation", [check_schema, migrate])
def test_a_newer_schema_is_refused_and_left_as_it_is(database, operation):
    execute(database, "UPDATE turnout.alembic_version SET version_num = '9999'")
    error = refusal(operation, database)
    assert error.code == "schema_newer"
    assert "9999" in error.message
    assert execute(database, "SELECT * FROM turnout.alembic_version") == [("9999",)]
