"""Saving a download or a backup, so that no file is ever left half written."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from turnout.cli import options
from turnout.cli.display.terminal import safe
from turnout.errors import Malformed

output = click.option("--output", "-o", type=options.FILE, help="A file to write it to.")


def save(pieces: Iterable[bytes], path: Path | None) -> None:
    """Write to a file, which appears only when complete, or to stdout, which is escaped on a terminal."""
    if path is None or str(path) == "-":
        stdout = sys.stdout.buffer
        if stdout.isatty():
            click.echo(safe(b"".join(pieces).decode(errors="replace")), nl=False)
        else:
            stdout.writelines(pieces)
    elif path.exists() and not path.is_file():
        with path.open("wb") as device:
            device.writelines(pieces)
    else:
        with atomic_file(path) as draft, draft.open("wb") as file:
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            file.writelines(pieces)


@contextmanager
def atomic_file(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` if the block succeeds, and is removed otherwise."""
    place = path.resolve()
    draft = place.with_name(f".turnout-{os.urandom(8).hex()}.partial")
    try:
        draft.touch(mode, exist_ok=False)
    except OSError as error:
        raise Malformed("unwritable_file", f"Cannot write {path}: {error.strerror}.") from None
    try:
        yield draft
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)
