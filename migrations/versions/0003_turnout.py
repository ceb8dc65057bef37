"""What follows 0.1.0, from the SQL files in the folder of this name. Each stands alone."""

from pathlib import Path

from alembic import op

from turnout.definition.model.identities import identity_of

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for file in sorted(Path(__file__).with_suffix("").glob("*.sql")):
        # A raw cursor, because SQLAlchemy would read the file's colons and percent signs as parameters.
        op.get_bind().connection.cursor().execute(file.read_text("utf-8"))
    _seat_identities()


def _seat_identities() -> None:
    """Give each seat of `distinct_workers` to its holder's identity too, which SQL cannot work out."""
    cursor = op.get_bind().connection.cursor()
    cursor.execute("SELECT DISTINCT worker FROM seats")
    names = [name for (name,) in cursor.fetchall()]
    cursor.execute(
        """INSERT INTO seats (root_id, panel, worker, seat)
        SELECT root_id, panel, identity, seat
        FROM seats JOIN unnest(%s::text[], %s::text[]) AS named (worker, identity) USING (worker)
        WHERE identity <> worker
        ON CONFLICT DO NOTHING""",
        [names, [identity_of(name) for name in names]],
    )
