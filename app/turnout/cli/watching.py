"""Following a run to its end: progress on stderr, and then the output on stdout."""

import asyncio
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import get_args

import click

from turnout.cli.connection import Connection
from turnout.cli.hints import Hints
from turnout.cli.terminal import counts, dim, elapsed, mark, note, one_line, print_json, safe
from turnout.cli.tree import short
from turnout.client import AsyncClient, RunFailed
from turnout.errors import TurnoutError
from turnout.wire import Event, Run, RunStatus, Waiting, amounts

_LOOK_SECONDS = 0.5
_LOOKS_PER_DESCENT = 4
_PIPED_COUNTS_SECONDS = 5
_MOST_CHILD_ERRORS = 10
_RETRY_SECONDS = 60
_INTERVENTIONS = {
    "step.answered": "{node} was answered by {by}.",
    "signal.received": 'The signal "{signal}" came from {by}.',
    "run.paused": "The run was paused by {by}.",
    "run.resumed": "The run was resumed by {by}.",
    "message.sent": "{node} got a message{sender}.",
    "step.sent_back": "{by} sent the work back to {to}.",
}


def report_start(server: Connection, run: Run, *, watch: bool, as_json: bool) -> None:
    """Watch a new run to its end, or else print it and leave it to go on."""
    if watch:
        watch_to_the_end(server, run, as_json=as_json)
        return
    if as_json:
        print_json(run)
    else:
        click.echo(run.id)
    if not run.ended:
        server.mention_if_unattended(run.id)


def watch_to_the_end(server: Connection, run: Run, *, as_json: bool) -> None:
    """Exit with 1 unless the run completes."""
    try:
        click.echo(f"Run {run.id} {dim(safe(f'{run.workflow}@{run.version}'))}", err=True)
        if server.work_on and not run.ended:
            server.work_on(run.root_id)
        with _display() as display:
            run = asyncio.run(_follow(server, run, display))
    except (KeyboardInterrupt, TurnoutError):
        note(_ways_on(run, unattended=server.work_on is not None))
        if server.work_on:
            note("Any running script or task gets time to finish. Ctrl-C now stops it.")
        raise

    _sum_up(server, run)
    if as_json:
        print_json(run)
    if run.status != "completed":
        note(f"\n{RunFailed(run).message}\n  Inspect:  turnout runs show {run.id}")
        if run.status == "failed":
            note(f"  Retry:    turnout runs retry {run.root_id}{_higher_limit(run)} --watch")
        raise SystemExit(1)
    click.echo(f"Completed in {elapsed(run.created_at, run.ended_at)}", err=True)
    if as_json:
        return
    if isinstance(run.output, str) and sys.stdout.isatty():
        click.echo(safe(run.output.rstrip("\n")))
    else:
        print_json(run.output)


def _sum_up(server: Connection, run: Run) -> None:
    if (workspace := run.workspace) and workspace.commit not in (None, workspace.base):
        note(f"Branch: {workspace.branch} at {short(workspace.commit or '')}, in {workspace.repo}")
    # The run's output must be printed even if the server has just gone.
    with suppress(TurnoutError):
        if (used := server.client.usage(run.id)).total.attempts:
            note(f"Usage: {amounts.summary(used.total, used.limits)}")


def _higher_limit(run: Run) -> str:
    """Without it, a run that has spent its budget would only fail again."""
    details = run.error.details if run.error and run.error.code == "limit_exceeded" else None
    limit = details.get("limit") if isinstance(details, dict) else None
    return {"tokens": " --tokens N", "cost_usd": " --cost-usd DOLLARS"}.get(limit or "", "")


def _ways_on(run: Run, *, unattended: bool) -> str:
    state, verb = ("is saved, and rests until resumed", "Resume:") if unattended else ("goes on", "Watch: ")
    return (
        f"\nThe run {state}.\n  {verb}  turnout runs watch {run.id}\n  Cancel:  turnout runs cancel {run.id}"
    )


class _Lines:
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


class _Live(_Lines):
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
def _display() -> Iterator[_Lines]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    display = _Live()
    with display.live:
        yield display


class _Narrator:
    """Turns a tree's events into lines: the watched run's steps and branches, and the first errors below."""

    def __init__(self, run_id: str, say: Callable[[str], None]) -> None:
        self._run_id = run_id
        self._say = say
        self._started: dict[str | None, Event] = {}
        self._branches: dict[str, Event] = {}
        self._child_errors = 0

    def tell(self, event: Event) -> None:
        subject, _, verb = event.type.partition(".")
        node = one_line(event.node or "")
        if event.type in _INTERVENTIONS:
            sender = f" from {event.data['by']}" if "by" in event.data else ""
            told = one_line(
                _INTERVENTIONS[event.type].format_map({**event.data, "node": node, "sender": sender}), 400
            )
            self._say(f"{click.style('→', fg='cyan')} {told}")
        elif event.run_id != self._run_id:
            if subject == "run":
                self._child(event, verb)
        elif event.type == "step.started":
            self._started[event.step_id] = event
        elif subject == "step" and verb in get_args(RunStatus):
            started = self._started.pop(event.step_id, event)
            if event.data.get("kind") == "workspace" and verb == "completed":
                return  # The engine's own steps on the repository matter only if they go wrong.
            items = started.data.get("children") if started.data.get("kind") == "map" else None
            size = "" if items is None else f", {items:,} item{'s' * (items != 1)}"
            took = "reused" if event.data.get("reused_from") else elapsed(started.at, event.at)
            self._say(f"{mark(verb)} {node} {dim(took + size)}{_error(event)}")
        elif event.type == "attempt.failed" and (due := event.data.get("retry_at")):
            delay = elapsed(event.at, datetime.fromisoformat(due))
            attempt = dim(f"attempt {event.data.get('attempt')} failed, next in {delay}")
            self._say(f"{click.style('↻', fg='yellow')} {node} {attempt}{_error(event)}")
        elif event.type == "run.retried":
            self._started[event.step_id] = event
            self._say(f"{click.style('↻', fg='yellow')} The run was retried.")

    def _child(self, event: Event, verb: str) -> None:
        if event.data.get("parent_id") == self._run_id:
            self._branches[event.run_id] = event
        elif (started := self._branches.get(event.run_id)) and verb in get_args(RunStatus):
            name, took = one_line(started.data["branch"]), elapsed(started.at, event.at)
            self._say(f"  {mark(verb)} {name} {dim(took)}{_error(event)}")
        elif verb == "failed":
            self._child_failed(event)

    def _child_failed(self, event: Event) -> None:
        self._child_errors += 1
        if self._child_errors <= _MOST_CHILD_ERRORS:
            self._say(f"  {mark('failed')} {dim(f'child {one_line(event.run_id)}')}{_error(event)}")
        elif self._child_errors == _MOST_CHILD_ERRORS + 1:
            self._say(dim("  Further failed children are counted, but not listed."))


def _error(event: Event) -> str:
    error = event.data.get("error")
    return f"  {one_line(error['code'])}: {one_line(error['message'])}" if error else ""


async def _follow(server: Connection, run: Run, display: _Lines) -> Run:
    async with AsyncClient(server.url, server.token, retry_for=_RETRY_SECONDS) as client:
        narrator = _Narrator(run.id, display.line)
        looking = asyncio.create_task(_show_waits(client, run, display))
        try:
            seen = 0
            while True:
                async for event in client.events(run.id, after=seen):
                    seen = event.id or seen
                    narrator.tell(event)
                run = await client.get_run(run.id)
                if run.ended:  # Unless someone has retried it in the meantime.
                    return run
        finally:
            looking.cancel()
            await asyncio.gather(looking, return_exceptions=True)


async def _show_waits(client: AsyncClient, run: Run, display: _Lines) -> None:
    hints = Hints(client, run.id, display.line)
    for look in itertools.count():
        await asyncio.sleep(_LOOK_SECONDS)
        async for now in client.runs(ids=[run.id], values=False):
            children = now.waiting_on and now.waiting_on.children
            if children and (children.total == 1 or look % _LOOKS_PER_DESCENT == 0):
                now = await client.get_run(run.id)  # Only this says what the children wait for in their turn.
            if wait := now.waiting_on:
                display.waiting((wait.node, wait.reason, wait.work_id), _describe(wait))
                await hints.look(wait)


def _describe(wait: Waiting) -> str:
    many = wait.children and wait.children.total > 1 and counts(wait.children)
    return f"{one_line(wait.node or '')} {dim(many or one_line(wait.message, 400))}"
