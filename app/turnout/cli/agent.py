"""`turnout agent`"""

import logging
from functools import partial

import click

from turnout.agents import Agent
from turnout.agents.command import run_command
from turnout.agents.handling import log
from turnout.cli import options
from turnout.cli.terminal import note


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


@click.command()
@click.option(
    "--exec", "command", required=True, metavar="COMMAND", help="A Bash command, run for each claim."
)
@click.option("--run", metavar="ID", help="Take only this run's work, and exit when it ends.")
@options.queues
@options.tools
@options.skills
@click.option(
    "--concurrency", type=click.IntRange(1), default=1, metavar="N", help="Commands at once.  [default: 1]"
)
@click.option(
    "--fresh/--no-fresh", default=True, help="Whether each command has a fresh context.  [default: fresh]"
)
@click.option("--name", help="The name in each attempt's history.  [default: host and process id]")
@options.lease
def agent(
    command: str,
    run: str | None,
    queues: tuple[str, ...],
    tools: tuple[str, ...],
    skills: tuple[str, ...],
    concurrency: int,
    fresh: bool,
    name: str | None,
    lease_seconds: float | None,
) -> None:
    """Do agent work with a command of yours.

    COMMAND gets the work as JSON on stdin: prompt, input, context, output_schema and more. Its stdout is
    the result: JSON, or plain text where the contract allows a string. Any exit code but 0 fails the attempt.

    Ctrl-C or SIGTERM finishes the work in hand; a second one gives it up.
    """
    if not command.strip():
        raise click.BadParameter("The command is empty.", param_hint="--exec")
    worker = Agent(
        partial(run_command, command),
        name=name,
        queue=list(queues) or None,
        run=run,
        concurrency=concurrency,
        tools=tools,
        skills=skills,
        fresh_context=fresh,
        lease_seconds=lease_seconds,
    )
    notes = _Notes()
    notes.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    click.get_current_context().call_on_close(partial(log.removeHandler, notes))

    log.info("Waiting for work.")
    if ended := worker.run():
        log.info("Run %s: %s", ended.id, ended.status)
        if ended.status != "completed":
            raise SystemExit(1)
