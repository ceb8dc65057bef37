"""`turnout schedules`"""

from datetime import datetime
from typing import Any, get_args

import click

from turnout import limits, values
from turnout.cli import options
from turnout.cli.connection import Connection, connect
from turnout.cli.display.reports import print_list
from turnout.cli.display.terminal import note, one_line, print_facts, print_json, safe
from turnout.wire import Overlap, Schedule, Tick

_name = click.argument("name")
_timezone = click.option("--timezone", default="UTC", show_default=True, help="As in Europe/Paris.")
_count = click.option(
    "--count", type=click.IntRange(1, limits.PREVIEW_TIMES), default=5, help="How many next times."
)


@click.group()
def schedules() -> None:
    """Start runs at set times."""


@schedules.command("set")
@_name
@click.option("--cron", required=True, metavar="LINE", help="In quotes, as in '30 9 * * MON-FRI', or @daily.")
@click.option("--workflow", metavar="NAME[@VERSION]", help="The workflow to start; by default its latest.")
@click.option("--task", metavar="NAME", help="A task to start, in place of a workflow.")
@click.option("--input", "given", default="null", metavar="JSON|@FILE|-", help="Each run's input.")
@_timezone
@click.option(
    "--overlap",
    type=click.Choice(get_args(Overlap)),
    default="skip",
    show_default=True,
    help="What a tick does while the last run is unfinished.",
)
@click.option(
    "--catch-up",
    type=click.IntRange(0, limits.CATCH_UP_TICKS),
    default=1,
    show_default=True,
    help="How many of the latest ticks to run after downtime.",
)
@options.priority
@options.labels
@click.option("--paused", is_flag=True, help="Save it paused.")
@options.as_json
def set_(name: str, workflow: str | None, given: str, paused: bool, as_json: bool, **settings: Any) -> None:
    """Make the schedule NAME, or replace all of its settings."""
    input = options.read_value(given, "--input")
    workflow, version = options.split_version(workflow) if workflow else (None, None)
    server = connect()
    saved = server.client.put_schedule(
        name, workflow=workflow, version=version, input=input, paused=paused or None, **settings
    )
    _show(server, saved, as_json)


@schedules.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the schedules."""
    found = list(connect().client.schedules())
    empty = "There are no schedules. Make one with `turnout schedules set`."
    print_list(
        found, ["NAME", "STARTS", "CRON", "ZONE", "NEXT", "LAST TICK"], map(_row, found), empty, as_json
    )


def _row(schedule: Schedule) -> list[object]:
    next_time = "paused" if schedule.paused else next(map(_time, schedule.next_times), None)
    last_tick = schedule.recent[0].outcome if schedule.recent else None
    return [schedule.name, _target(schedule), schedule.cron, schedule.timezone, next_time, last_tick]


@schedules.command()
@_name
@_count
@options.as_json
def show(name: str, count: int, as_json: bool) -> None:
    """Show a schedule, its next times and its latest ticks."""
    server = connect()
    _show(server, server.client.get_schedule(name, count=count), as_json)


@schedules.command()
@_name
@options.as_json
def pause(name: str, as_json: bool) -> None:
    """Start no more runs until it is resumed."""
    server = connect()
    _show(server, server.client.pause_schedule(name), as_json)


@schedules.command()
@_name
@options.as_json
def resume(name: str, as_json: bool) -> None:
    """Go on from the next tick."""
    server = connect()
    _show(server, server.client.resume_schedule(name), as_json)


@schedules.command()
@_name
def delete(name: str) -> None:
    """Remove a schedule. The runs that it started go on."""
    connect().client.delete_schedule(name)
    click.echo(safe(f"Deleted {name}"))


@schedules.command()
@click.argument("cron", metavar="LINE")
@_timezone
@_count
@options.as_json
def preview(cron: str, timezone: str, count: int, as_json: bool) -> None:
    """Print the next times of a cron line, given in quotes. Nothing is saved."""
    found = connect().client.preview_schedule(cron, timezone=timezone, count=count)
    if as_json:
        print_json(found)
        return
    note(f"{found.description} ({timezone})")
    click.echo("\n".join(map(_time, found.next_times)))


def _show(server: Connection, schedule: Schedule, as_json: bool) -> None:
    if as_json:
        print_json(schedule)
    else:
        print_facts(
            {
                "Schedule": schedule.name + (" (paused)" if schedule.paused else ""),
                "Starts": _target(schedule),
                "When": f"{schedule.description} ({one_line(schedule.cron)}, {schedule.timezone})",
                "Overlap": schedule.overlap,
                "Catch up": str(schedule.catch_up),
                "Labels": ", ".join(f"{name}={value}" for name, value in schedule.labels.items()),
                "Input": one_line(values.dumps(schedule.input)),
                "Next": "\n".join(map(_time, schedule.next_times)),
                "Latest": "\n".join(map(_tick, schedule.recent)),
            }
        )
    if server.work_on and not schedule.paused:
        note("No server is running, so no schedule starts runs. Start one with `turnout serve`.")


def _target(schedule: Schedule) -> str:
    if schedule.task:
        return f"task {schedule.task}"
    return f"{schedule.workflow}@{schedule.version}" if schedule.version else str(schedule.workflow)


def _time(at: datetime) -> str:
    return f"{at:%a %Y-%m-%d %H:%M:%S %z}"


def _tick(tick: Tick) -> str:
    return f"{_time(tick.at)}  {tick.outcome}  {tick.run_id or one_line(tick.message or '', 400)}"
