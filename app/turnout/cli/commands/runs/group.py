"""`turnout runs`"""

from typing import get_args

import click
import msgspec

from turnout import values
from turnout.cli import options
from turnout.cli.commands.runs import controls, doubts, operations
from turnout.cli.commands.runs.logs import log
from turnout.cli.commands.runs.usage import usage, usage_facts
from turnout.cli.commands.workflows.cases import save_case
from turnout.cli.connection import connect
from turnout.cli.display import tree
from turnout.cli.display.hints import signal_command
from turnout.cli.display.reports import print_result
from turnout.cli.display.terminal import (
    dim,
    elapsed,
    moment,
    one_line,
    print_facts,
    print_json,
    print_table,
    safe,
    status,
)
from turnout.cli.display.watch import exit_if_failed, watch_to_the_end
from turnout.wire import Run, RunStatus, RunUsage, Waiting, Workspace

_DOUBTS_SHOWN = 20


@click.group(commands=[*controls.COMMANDS, *doubts.COMMANDS, *operations.COMMANDS, save_case, log, usage])
def runs() -> None:
    """List, inspect, watch, cancel and retry runs."""


@runs.command("list")
@click.option("--workflow", help="Only this workflow's runs.")
@click.option("--status", type=click.Choice(get_args(RunStatus)))
@click.option("--key", help="Only the run that was started with this key.")
@options.labels
@click.option("--parent", metavar="ID", help="This run's children, in place of root runs.")
@options.limit
@options.as_json
def list_(
    workflow: str | None,
    status: RunStatus | None,
    key: str | None,
    labels: dict[str, str],
    parent: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """List runs, newest first."""
    with connect() as server:
        found = list(
            server.client.runs(
                workflow=workflow,
                status=status,
                key=key,
                labels=labels,
                parent=parent,
                values=as_json,
                limit=limit,
            )
        )
    if as_json:
        print_json(found)
        return
    print_runs(found)
    options.mention_limit(found, limit)


def print_runs(found: list[Run]) -> None:
    print_table(
        ["ID", "WORKFLOW", "STATUS", "STARTED", "TIME", "AT"], map(_row, found), empty="No runs found."
    )


def _row(run: Run) -> list[object]:
    place = run.error or run.waiting_on
    time = elapsed(run.created_at, run.ended_at)
    return [
        run.id,
        f"{run.workflow}@{run.version}",
        run.status,
        moment(run.created_at),
        time,
        place and place.node,
    ]


@runs.command()
@options.run_id
@click.option("--all", "everything", is_flag=True, help="Draw every step, attempt and child, however many.")
@click.option("--json", "as_json", is_flag=True, help="Print the run and its steps, with values and logs.")
def show(run_id: str, everything: bool, as_json: bool) -> None:
    """Draw a run's steps and children, and say what it waits for."""
    with connect() as server:
        run = server.client.get_run(run_id)
        used = server.client.usage(run.id)
        if as_json:
            print_json(
                {**msgspec.structs.asdict(run), "usage": used, "steps": list(server.client.steps(run.id))}
            )
            return
        title = click.style(safe(f"{run.workflow}@{run.version}"), bold=True)
        click.echo(f"{title}  {status(run.status)}  {elapsed(run.created_at, run.ended_at)}  {dim(run.id)}")
        for line in tree.draw(server.client, run, everything=everything):
            click.echo(line)
        click.echo()
        doubted = [one.step_in_doubt or "" for one in server.client.in_doubt(run.id, limit=_DOUBTS_SHOWN)]
        print_facts({**_facts(run, used), "In doubt": "\n".join(doubted)})
        if not run.ended:
            server.mention_if_unattended(run.root_id)


def _facts(run: Run, used: RunUsage) -> dict[str, str | None]:
    return {
        "Started": moment(run.created_at),
        "Parent": run.parent_id,
        "Forked from": run.forked_from,
        **(_workspace_facts(run.workspace) if run.workspace else {}),
        "Labels": ", ".join(f"{name}={value}" for name, value in run.labels.items()),
        "Input": one_line(values.dumps(run.input)),
        "Output": one_line(values.dumps(run.output)) if run.status == "completed" else None,
        **usage_facts(used),
        "Error": f"{run.error.code}: {run.error.message}" if run.error else None,
        "Waiting": _waiting(run.waiting_on) if run.waiting_on else None,
        "Send with": signal_command(run.waiting_on) if run.waiting_on else None,
    }


def _workspace_facts(workspace: Workspace) -> dict[str, str | None]:
    base, commit = workspace.base or "", workspace.commit
    origin = "the base" if commit == base else f"from {tree.short(base)}"
    return {
        "Repository": workspace.repo,
        "Branch": workspace.branch,
        "Commit": commit and f"{commit} ({origin})",
    }


def _waiting(wait: Waiting) -> str:
    when = {"retry": "It is due at", "claimed": "The lease runs until"}.get(wait.reason, "Its deadline is")
    until = f"\n{when} {moment(wait.until)}." if wait.until and wait.reason != "timer" else ""
    return f"{wait.node}: {wait.message.rstrip()}{until}" if wait.node else wait.message


@runs.command()
@options.run_id
@options.imports
@options.as_json
def watch(run_id: str, imports: tuple[str, ...], as_json: bool) -> None:
    """Show a run's progress, and print its output.

    With no server running, this also does the run's scripts and tasks.
    """
    with connect(to_work=True, imports=imports) as server:
        watch_to_the_end(server, server.client.get_run(run_id), as_json=as_json)


@runs.command()
@options.run_id
@options.as_json
def cancel(run_id: str, as_json: bool) -> None:
    """End a run and its descendants, and kill their processes."""
    with connect() as server:
        run = server.client.cancel(run_id)
    print_result(run, f"Cancelled {run.id}", as_json)


@runs.command()
@options.run_id
@click.option("--watch", is_flag=True, help="Then show its progress, and print its output.")
@options.raised_limits
@options.repeat_in_doubt
@options.imports
@options.as_json
def retry(
    run_id: str,
    watch: bool,
    steps: int | None,
    deadline: str | None,
    tokens: int | None,
    cost_usd: float | None,
    repeat_in_doubt: bool,
    imports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Reopen a failed run at its failed step. A map keeps its finished children."""
    with connect(to_work=watch, imports=imports) as server:
        run = server.client.retry(
            run_id,
            steps=steps,
            deadline=deadline,
            tokens=tokens,
            cost_usd=cost_usd,
            repeat_in_doubt=repeat_in_doubt,
        )
        if watch:
            watch_to_the_end(server, run, as_json=as_json)
            return
        print_result(run, f"Retried {run.id}: {run.status}", as_json)
        if not run.ended:
            server.mention_if_unattended(run.id)
        exit_if_failed(run)
