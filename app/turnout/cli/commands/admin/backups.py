"""`turnout backup` and `turnout restore`"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from turnout.cli import downloads
from turnout.cli.display.terminal import note
from turnout.errors import Conflict, Malformed, NotFound
from turnout.settings import Settings


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: str, force: bool) -> None:
    """Write all of Turnout's data to FILE, or to stdout for -.

    Runs go on meanwhile. It reads the database itself: TURNOUT_DATABASE_URL, or else the embedded one.
    """
    from turnout.store.admin import backups, schema
    from turnout.store.connections.database import direct_url, has_database, open_database

    settings = Settings.from_environment()
    if not has_database(settings):
        raise NotFound(
            "no_database",
            f"There is no database in {settings.data_dir}. Set TURNOUT_DATA_DIR or TURNOUT_DATABASE_URL.",
        )
    with _writing(file, force) as output, open_database(settings) as url:
        schema.require_any_revision(url)
        backups.dump(direct_url(settings, url), output)
    if file != "-":
        note(f"Wrote {file} ({Path(file).stat().st_size:,} bytes). `turnout restore` reads it.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
def restore(file: str) -> None:
    """Load FILE, or stdin for -, into a database that Turnout has not used.

    That is TURNOUT_DATABASE_URL, or else a new embedded one. It may be another version of Postgres.
    """
    from turnout.store.admin import schema
    from turnout.store.admin.backups import Backup
    from turnout.store.connections.database import direct_url, open_database

    settings = Settings.from_environment()
    with _reading(file) as path:
        checked = Backup(path, "standard input" if file == "-" else file)
        with open_database(settings) as url:
            checked.restore(direct := direct_url(settings, url))
            schema.migrate(direct)
    note(
        "Restored. Unfinished runs go on once a server or a worker starts, so stop those of the old database."
    )


@contextmanager
def _writing(file: str, force: bool) -> Iterator[Path | None]:
    """Yield a private temporary file that becomes `file` once it is complete, or None for stdout."""
    if file == "-":
        if sys.stdout.isatty():
            raise Malformed("backup_to_terminal", "A backup is not text. Redirect it, or name a file.")
        yield None
        return
    path = Path(file)
    if path.exists() and not (force and path.is_file()):
        raise Conflict("file_exists", f"{file} exists. Choose another name, or replace a file with --force.")
    with downloads.atomic_file(path, 0o600) as draft:
        yield draft


@contextmanager
def _reading(file: str) -> Iterator[Path]:
    """Yield the backup's path. A pipe is copied to a file first, because the backup is read twice."""
    if file != "-" and Path(file).is_file():
        yield Path(file).resolve()
        return
    with click.open_file(file, "rb") as piped, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(piped, copy)
        copy.flush()
        yield Path(copy.name)
