"""What follows 0.1.0, from the SQL files in the folder of this name. Each stands alone."""

from pathlib import Path

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for file in sorted(Path(__file__).with_suffix("").glob("*.sql")):
        # A raw cursor, because SQLAlchemy would read the file's colons and percent signs as parameters.
        op.get_bind().connection.cursor().execute(file.read_text("utf-8"))
