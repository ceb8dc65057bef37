"""`turnout runs fork`, `export`, `bulk-cancel` and `bulk-retry`"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import click

from turnout.cli import downloads, options
from turnout.cli.connection import connect
from turnout.cli.display.terminal import note, print_json
from turnout.cli.display.watch import exit_if_failed, report_start
from turnout.wire import BulkResult, RunSelection, RunStatus

_REFUSALS_SHOWN = 20


def _version(_context: click.Context, _option: click.Parameter, given: str | None) -> int | str | None:
    if given is None or given == "latest":
        return given
    if not given.isdecimal() or len(given) > 9:
        raise click.BadParameter(f"{given!r} is neither a number nor latest.")
    return int(given)


@click.command()
@options.run_id
@click.option(
    "--step", metavar="STEP|NODE", help="A step's id, or a node. By default, where the run stopped."
)
@click.option("--input", metavar="JSON|@FILE|-", help="What that step receives, in place of what it did.")
@click.option("--run-input", metavar="JSON|@FILE|-", help="The new run's input.")
@click.option("--version", metavar="N|latest", callback=_version, help="By default, the old run's version.")
@click.option("--key", help="A repeat with this key gives the same fork.")
@options.repeat_in_doubt
@click.option("--watch", is_flag=True, help="Then show its progress, and print its output.")
@options.imports
@options.as_json
def fork(
    run_id: str,
    step: str | None,
    input: str | None,
    run_input: str | None,
    version: int | Literal["latest"] | None,
    key: str | None,
    repeat_in_doubt: bool,
    watch: bool,
    imports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Start a new run from a step of an old one, and print its id."""
    changes = {
        name: options.read_value(given, f"--{name.replace('_', '-')}")
        for name, given in (("input", input), ("run_input", run_input))
        if given is not None
    }
    with connect(to_work=watch, imports=imports) as server:
        run = server.client.fork(
            run_id, step, version=version, key=key, repeat_in_doubt=repeat_in_doubt, **changes
        )
        report_start(server, run, watch=watch, as_json=as_json)
        exit_if_failed(run)


@click.command()
@options.run_id
@downloads.output
def export(run_id: str, output: Path | None) -> None:
    """Print a run's whole tree as JSON, with its definitions and history."""
    with connect() as server:
        downloads.save(server.client.export_run(run_id), output)


def _time(_context: click.Context, _option: click.Parameter, given: str | None) -> datetime | None:
    """A time with no zone is local, as the times that the commands print are."""
    from turnout.definition.scalars import seconds

    if given is None:
        return None
    try:
        if given.strip().endswith(("s", "m", "h", "d")):
            return datetime.now(UTC) - timedelta(seconds=seconds(given))
        return datetime.fromisoformat(given.strip()).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{given!r} is not a time such as 2030-01-31T09:00, or an age such as 2h."
        ) from None


_selecting = options.together(
    click.option("--workflow", help="Only this workflow's runs."),
    click.option("--status", type=click.Choice(get_args(RunStatus))),
    options.labels,
    click.option("--created-before", metavar="TIME|AGE", callback=_time, help="As in 2030-01-31, or 2h."),
    click.option("--created-after", metavar="TIME|AGE", callback=_time),
    click.option("--all", is_flag=True, help="Allow an empty filter."),
    click.option("--dry-run", is_flag=True, help="Only count them."),
    click.option("--yes", "-y", is_flag=True, help="Do not ask."),
    options.as_json,
)


@click.command("bulk-cancel")
@_selecting
def bulk_cancel(**given: Any) -> None:
    """Cancel every unfinished run that matches a filter."""
    with connect() as server:
        _in_bulk(server.client.cancel_runs, "Cancel", "Cancelled", **given)


@click.command("bulk-retry")
@_selecting
@options.raised_limits
@options.repeat_in_doubt
def bulk_retry(
    steps: int | None,
    deadline: str | None,
    tokens: int | None,
    cost_usd: float | None,
    repeat_in_doubt: bool,
    **given: Any,
) -> None:
    """Retry every failed run that matches a filter."""
    with connect() as server:
        retry = partial(
            server.client.retry_runs,
            steps=steps,
            deadline=deadline,
            tokens=tokens,
            cost_usd=cost_usd,
            repeat_in_doubt=repeat_in_doubt,
        )
        _in_bulk(retry, "Retry", "Retried", **given)


def _in_bulk(
    act: Callable[..., BulkResult], do: str, did: str, dry_run: bool, yes: bool, as_json: bool, **filter: Any
) -> None:
    selection = RunSelection(**filter)
    result = act(selection, dry_run=True)
    summary = f"Runs that match: {result.matched:,}"
    if result.matched and not dry_run:
        note(summary)
        if not yes:
            click.confirm(f"{do} them?", abort=True, err=True)
        result = act(selection, cursor=result.next_cursor)
        summary = f"{did} {result.done:,} of {result.matched:,}"
    if as_json:
        print_json(result)
    else:
        click.echo(summary)
        for refusal in result.refused[:_REFUSALS_SHOWN]:
            note(f"{refusal.run_id}: {refusal.message}")
        if (more := len(result.refused) - _REFUSALS_SHOWN) > 0:
            note(f"… and {more:,} more.")
    if result.refused:
        raise SystemExit(1)


COMMANDS = (fork, export, bulk_cancel, bulk_retry)
