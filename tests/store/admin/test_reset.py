"""The tests' own databases are reused, so nothing that one test does may show in the next."""

from contextlib import closing

import psycopg
import pytest

from tests.support.postgres import Databases

STATE = """
    SELECT (SELECT count(*) FROM turnout.paused_queues), (SELECT version_num FROM turnout.alembic_version),
        nextval('turnout.runs_number_seq'), turnout.clock() < now() + interval '1 hour',
        current_setting('is_superuser')"""
IDENTITY = "SELECT oid FROM pg_database WHERE datname = current_database()"


@pytest.fixture
def databases(postgres, migrated_template):
    """With a new spare: an older one may be so full of deleted rows that it is rightly dropped."""
    with (
        psycopg.connect(postgres, autocommit=True) as admin,
        closing(Databases(postgres, admin, migrated_template)) as databases,
    ):
        yield databases


def test_a_database_comes_back_empty_and_out_of_reach_of_its_last_user(databases):
    with databases.lend() as first:
        left_open = psycopg.connect(first, autocommit=True)
        new, identity = left_open.execute(STATE).fetchone(), left_open.execute(IDENTITY).fetchone()
        left_open.execute("""
            INSERT INTO turnout.paused_queues VALUES ('default', 'owner');
            CREATE OR REPLACE FUNCTION turnout.clock() RETURNS timestamptz RETURN 'infinity'::timestamptz""")
    with databases.lend() as second, psycopg.connect(second) as connection:
        assert connection.execute(IDENTITY).fetchone() == identity
        assert connection.execute(STATE).fetchone() == new == (0, new[1], 1, True, "off")
        for reach in (lambda: left_open.execute("SELECT"), lambda: psycopg.connect(first)):
            with pytest.raises(psycopg.OperationalError):
                reach()


def test_a_database_that_cannot_be_reset_is_not_lent_again(databases):
    identities = []
    for change in (
        "ALTER TABLE turnout.runs ADD CHECK (false)",
        "DROP INDEX turnout.work_due",
        "UPDATE turnout.alembic_version SET version_num = '0001'",
        "SELECT",
    ):
        with databases.lend() as url, psycopg.connect(url) as connection:
            identities.append(connection.execute(IDENTITY).fetchone())
            connection.execute(change)
    assert len(set(identities)) == 4


def test_what_a_test_leaves_is_checked_before_it_is_removed(databases):
    seen = []
    lent = databases.lend(
        lambda connection: seen.extend(connection.execute("SELECT count(*) FROM paused_queues"))
    )
    with lent as url, psycopg.connect(url) as connection:
        connection.execute("INSERT INTO turnout.paused_queues VALUES ('default', 'owner')")
    assert seen == [(1,)]
