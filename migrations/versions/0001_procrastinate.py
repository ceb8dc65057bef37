"""Procrastinate's tables, built by the migration files that it installs."""

from importlib.resources import files

import psycopg
from alembic import op

revision = "0001"
down_revision = None

LAST_FILE = "03.04.00_50_post_add_retry_failed_job_procedure.sql"


def upgrade() -> None:
    scripts = {
        script.name: script
        for script in files("procrastinate.sql.migrations").iterdir()
        if script.name.endswith(".sql") and script.name <= LAST_FILE
    }
    # Some files use enum values that earlier ones add, so each needs its own transaction.
    # Each records itself in that transaction, which lets a run that crashed go on where it stopped.
    with op.get_context().autocommit_block():
        connection = op.get_bind().connection.driver_connection
        assert isinstance(connection, psycopg.Connection)
        connection.execute("CREATE TABLE IF NOT EXISTS procrastinate_migrations (name text PRIMARY KEY)")
        applied = {name for (name,) in connection.execute("SELECT name FROM procrastinate_migrations")}
        for name in sorted(scripts.keys() - applied):
            with connection.transaction():
                connection.execute(scripts[name].read_bytes())
                connection.execute("INSERT INTO procrastinate_migrations VALUES (%s)", [name])
