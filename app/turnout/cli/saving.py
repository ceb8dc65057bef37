"""Saving a download."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from turnout.cli.terminal import safe

output = click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="A file to write it to."
)


def save(pieces: Iterable[bytes], path: Path | None) -> None:
    """A file appears only once all of it has come. On a terminal, the bytes are shown as harmless text."""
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
        path = path.resolve()
        if not path.parent.is_dir():
            raise click.UsageError(safe(f"There is no folder {path.parent}."))
        partial = path.with_name(f".turnout-{os.getpid()}.partial")
        try:
            with partial.open("xb") as file:
                file.writelines(pieces)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
