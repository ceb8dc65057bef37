"""Copying the schema `turnout` to a file and back, with Postgres's own programs."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from turnout.errors import Conflict, Invalid, Unavailable
from turnout.store.connections.database import connect, require_direct
from turnout.store.embedded.programs import client_programs
from turnout.store.sql import SQL

# pg_restore 17 and later opens with this, which an older server refuses.
_TOO_NEW = b"SET transaction_timeout = 0;\n"
_OPENING_LINES = 40


def dump(url: str, file: Path | None) -> None:
    """Dump one snapshot to the file, or to stdout. It holds up no run."""
    with connect(url) as connection:
        require_direct(connection, "make a backup")
        needed = connection.info.server_version // 10_000
    programs = next((folder for major, folder in client_programs("pg_dump") if major >= needed), None)
    if programs is None:
        raise Unavailable(
            "backup_programs",
            f"A backup of Postgres {needed} needs pg_dump {needed} or later, which is not on this machine. "
            "Install it, or name its folder in TURNOUT_POSTGRES_BIN.",
        )
    address, environment = _login(url)
    options = ["--format=custom", "--schema=turnout", "--exclude-table-data=turnout.workers"]
    options += [f"--file={file}"] if file else []
    with _running([programs / "pg_dump", *address, *options], env=environment):
        pass


class Backup:
    """A file that some pg_restore on this machine can read, and that holds Turnout's schema."""

    def __init__(self, file: Path, name: str) -> None:
        self._file = file.absolute()
        said = "there is no pg_restore on this machine"
        for _, self._programs in client_programs("pg_restore", "psql"):
            command: list[str | Path] = [self._programs / "pg_restore", "--list", self._file]
            listing = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if " TABLE DATA turnout alembic_version " in listing.stdout:
                return
            said = (
                listing.stderr.strip().removeprefix("pg_restore: error: ") or "it holds no data of Turnout's"
            )
        raise Invalid(
            "invalid_backup",
            f"Cannot restore {name}: {said}. It needs a file from `turnout backup`, "
            "and a pg_restore at least as new as the pg_dump that made it.",
        )

    def restore(self, url: str) -> None:
        """Restore all or nothing: the script's COMMIT comes only once the whole file has been read."""
        with connect(url) as connection:
            require_direct(connection, "restore a backup")
            [(has_tables, has_schema)] = connection.execute(SQL["has_tables"])
            if has_tables:
                raise Conflict(
                    "database_in_use",
                    "The database already has Turnout's tables, and a restore never overwrites. "
                    "Set TURNOUT_DATA_DIR to a new folder, or TURNOUT_DATABASE_URL to a new database, "
                    "and restore before the first `turnout migrate` or `turnout serve`.",
                )
        address, environment = _login(url)
        # With --schema the script does not make the schema, which a role may have been given ready-made.
        reading = ["--file=-", "--schema=turnout", "--single-transaction", "--no-owner", "--no-privileges"]
        reading += ["--no-tablespaces", "--no-publications"]
        loading = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
        psql: list[str | Path] = [self._programs / "psql", *address, *loading]
        pg_restore: list[str | Path] = [self._programs / "pg_restore", *reading, self._file]
        with (
            _running(psql, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as loader,
            suppress(BrokenPipeError),  # psql has stopped, and says why.
            _running(pg_restore, stdout=subprocess.PIPE) as reader,
        ):
            assert reader.stdout and loader.stdin
            for line in islice(reader.stdout, _OPENING_LINES):
                if line != _TOO_NEW:
                    loader.stdin.write(line)
                if line == b"BEGIN;\n" and not has_schema:
                    loader.stdin.write(b"CREATE SCHEMA turnout;\n")
            shutil.copyfileobj(reader.stdout, loader.stdin)
        with connect(url) as connection:
            connection.execute(SQL["analyze_schema"])


def _login(url: str) -> tuple[list[str], dict[str, str]]:
    """Return a program's connection options, and an environment that holds the password out of sight."""
    parts = conninfo_to_dict(url)
    password = parts.pop("password", None)
    address = ["--no-password", f"--dbname={make_conninfo('', **parts)}"]
    return address, os.environ | ({"PGPASSWORD": str(password)} if password else {})


@contextmanager
def _running(command: list[str | Path], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        process = subprocess.Popen(command, stderr=complaints, **options)
        try:
            yield process
        except BaseException:
            process.kill()
            raise
        finally:
            process.communicate()
        if process.returncode:
            complaints.seek(0)
            said = complaints.read(2000).strip() or f"it ended with code {process.returncode}"
            raise Unavailable(
                "backup_failed", f"{Path(command[0]).name} failed, and nothing was kept: {said}"
            )
