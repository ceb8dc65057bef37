"""What follows 0.1.0, from the SQL files in the folder of this name. They run in the order of their names."""

from pathlib import Path

from alembic import op

from turnout.definition.model.approvals import identity_of

revision = "0003"
down_revision = "0002"


_RENAMES = """
ALTER TABLE work RENAME turn TO sort_key;
ALTER TABLE work RENAME awaits TO wake_key;
ALTER TABLE work RENAME panel TO distinct_step;
ALTER TABLE work RENAME seat TO distinct_child;
ALTER TABLE seats RENAME TO distinct_workers;
ALTER TABLE distinct_workers RENAME panel TO distinct_step;
ALTER TABLE distinct_workers RENAME seat TO distinct_child;
"""


def upgrade() -> None:
    op.execute(_RENAMES)
    for file in sorted(Path(__file__).with_suffix("").glob("*.sql")):
        # A raw cursor, because SQLAlchemy would read the file's colons and percent signs as parameters.
        op.get_bind().connection.cursor().execute(file.read_text("utf-8"))
    _add_identities()


def _add_identities() -> None:
    """List each worker of `distinct_workers` under its identity too, which SQL cannot work out."""
    cursor = op.get_bind().connection.cursor()
    cursor.execute("SELECT DISTINCT worker FROM distinct_workers")
    names = [name for (name,) in cursor.fetchall()]
    cursor.execute(
        """INSERT INTO distinct_workers (root_id, distinct_step, worker, distinct_child)
        SELECT root_id, distinct_step, identity, distinct_child
        FROM distinct_workers JOIN unnest(%s::text[], %s::text[]) AS named (worker, identity) USING (worker)
        WHERE identity <> worker
        ON CONFLICT DO NOTHING""",
        [names, [identity_of(name) for name in names]],
    )
