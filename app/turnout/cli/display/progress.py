"""Where a watched run's progress is shown: in a terminal, or in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from turnout.cli.display.terminal import mark

_PIPED_COUNTS_SECONDS = 5


class Lines:
    """Progress for a log or a pipe: lines that stay, and what the run waits for only when that changes."""

    def __init__(self) -> None:
        self._subject: object = None
        self._text = ""
        self._printed_at = 0.0

    def line(self, text: str) -> None:
        click.echo(text, err=True)

    def waiting(self, subject: object, text: str) -> None:
        due = text != self._text and time.monotonic() - self._printed_at > _PIPED_COUNTS_SECONDS
        if subject != self._subject or due:
            self._subject, self._text, self._printed_at = subject, text, time.monotonic()
            self.line(f"{mark('running')} {text}")


class _Live(Lines):
    """Progress for a terminal: what the run waits for is one line at the bottom, which is redrawn."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        self._spinner = Spinner("dots", style="cyan")
        self.live = Live(
            self._spinner,
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
        )

    def line(self, text: str) -> None:
        from rich.text import Text

        self.live.console.print(Text.from_ansi(text), soft_wrap=True)

    def waiting(self, subject: object, text: str) -> None:
        from rich.text import Text

        self._spinner.update(text=Text.from_ansi(text))


@contextmanager
def display() -> Iterator[Lines]:
    if not sys.stderr.isatty():
        yield Lines()
        return
    display = _Live()
    with display.live:
        yield display
