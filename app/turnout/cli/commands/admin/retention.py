"""`turnout retention`"""

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.terminal import moment, print_json, safe
from turnout.wire import Retention


@click.group()
def retention() -> None:
    """Choose how long finished runs are kept."""


@retention.command()
@options.as_json
def show(as_json: bool) -> None:
    """Say how long finished runs are kept."""
    _show(connect().client.get_retention(), as_json)


@retention.command("set")
@click.argument("keep", metavar="DURATION")
@options.as_json
def set_(keep: str, as_json: bool) -> None:
    """Remove each run for good once it has been finished for DURATION, as in 30d."""
    _show(connect().client.set_retention(keep), as_json)


@retention.command()
@options.as_json
def off(as_json: bool) -> None:
    """Keep every run."""
    client = connect().client
    client.turn_off_retention()
    _show(client.get_retention(), as_json)


def _show(setting: Retention, as_json: bool) -> None:
    if as_json:
        print_json(setting)
    elif setting.keep_seconds is None or setting.set_at is None:
        click.echo("Retention is off: every run is kept.")
    else:
        hours = setting.keep_seconds / 3600
        keep = f"{hours:g}h" if hours % 24 else f"{hours / 24:g}d"
        who = f"{setting.set_by} at {moment(setting.set_at)}"
        click.echo(safe(f"Finished runs are kept for {keep}. This was set by {who}."))
        if setting.expired:
            click.echo(f"Runs past that: {setting.expired:,}. A worker removes them within ten minutes.")
