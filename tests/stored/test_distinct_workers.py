"""Seats of `distinct_workers` that 0.1.0 stored under a name as it was written."""

import psycopg

from tests.stored.setting import HERE
from turnout.store.admin.backups import Backup
from turnout.store.admin.schema import migrate


def test_a_stored_seat_holds_for_every_spelling_of_its_name(empty_database):
    Backup(HERE / "0.1.0" / "turnout.backup", "0.1.0").restore(empty_database)
    with psycopg.connect(empty_database, autocommit=True, options="-c search_path=turnout") as db:
        for name in ("Reviewer-1 ", "REVIEWER-1"):
            db.execute("INSERT INTO seats SELECT id, 'p', %s, '0' FROM runs ORDER BY id LIMIT 1", [name])
        migrate(empty_database)
        assert db.execute(
            "SELECT distinct_child FROM distinct_workers WHERE worker = 'reviewer-1'"
        ).fetchall() == [("0",)]
