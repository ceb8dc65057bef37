"""`turnout queues`"""

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.reports import print_list, print_result
from turnout.cli.display.terminal import moment
from turnout.wire import Queue


@click.group()
def queues() -> None:
    """List, pause and resume queues."""


@queues.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List queues. HELD is work that waits for a retry, a throttle or a paused run."""
    found = list(connect().client.queues())
    headings = ["QUEUE", "AVAILABLE", "CLAIMED", "HELD", "PAUSED"]
    rows = ([each.name, each.available, each.claimed, each.held, _paused(each)] for each in found)
    print_list(found, headings, rows, "No published workflow has any work nodes.", as_json)


def _paused(queue: Queue) -> str | None:
    return f"{moment(queue.paused_at)} by {queue.paused_by}" if queue.paused_at else None


@queues.command()
@click.argument("name")
@options.as_json
def pause(name: str, as_json: bool) -> None:
    """Stop all claims from a queue. Live claims may finish."""
    _report(connect().client.pause_queue(name), as_json)


@queues.command()
@click.argument("name")
@options.as_json
def resume(name: str, as_json: bool) -> None:
    """Let a queue's work be claimed again."""
    _report(connect().client.resume_queue(name), as_json)


def _report(queue: Queue, as_json: bool) -> None:
    done = "Paused" if queue.paused else "Resumed"
    print_result(
        queue, f"{done} {queue.name}: {queue.available:,} available, {queue.claimed:,} claimed", as_json
    )
