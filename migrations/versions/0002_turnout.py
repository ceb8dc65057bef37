"""Turnout's own tables, from the SQL files in the folder of this name. The others build on core.sql."""

from pathlib import Path

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    files = Path(__file__).with_suffix("").glob("*.sql")
    for file in sorted(files, key=lambda file: (file.stem != "core", file.stem)):
        # A raw cursor, because SQLAlchemy would read the file's colons and percent signs as parameters.
        op.get_bind().connection.cursor().execute(file.read_text("utf-8"))
