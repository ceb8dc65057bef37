"""`turnout agent`"""

import logging
from functools import partial
from pathlib import Path

import click

from turnout.agents import Agent
from turnout.agents.attempts import Performer
from turnout.agents.command import Command
from turnout.agents.link import log
from turnout.cli import options
from turnout.cli.display.terminal import note


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


@click.command()
@click.option(
    "--provider",
    "providers",
    multiple=True,
    type=click.Choice(["claude", "codex", "opencode"]),
    help="An agent program. Repeat it to name one to fall back on.",
)
@click.option("--model", help="The model of the one --provider or --profile.")
@click.option(
    "--profile",
    "profiles",
    multiple=True,
    metavar="NAME",
    help="Use only these profiles, in this order. With --exec, take the steps that ask for them.",
)
@options.profiles_file("The file of profiles.")
@click.option("--exec", "command", metavar="COMMAND", help="A Bash command, run for each claim.")
@click.option("--run", metavar="ID", help="Take only this run's work, and exit when it ends.")
@options.queues
@options.tools
@options.skills
@click.option(
    "--concurrency", type=click.IntRange(1), default=1, metavar="N", help="Steps at once.  [default: 1]"
)
@click.option(
    "--fresh/--no-fresh",
    default=True,
    help="Whether to take steps that need a fresh context.  [default: fresh]",
)
@click.option("--name", help="The name in each attempt's history.  [default: host and process id]")
@options.lease
def agent(
    providers: tuple[str, ...],
    model: str | None,
    profiles: tuple[str, ...],
    file: Path | None,
    command: str | None,
    run: str | None,
    queues: tuple[str, ...],
    tools: tuple[str, ...],
    skills: tuple[str, ...],
    concurrency: int,
    fresh: bool,
    name: str | None,
    lease_seconds: float | None,
) -> None:
    """Do agent work with Claude Code, Codex, OpenCode or a command of yours.

    With no option, it offers every profile in the file of profiles.

    COMMAND gets the work as JSON on stdin: prompt, input, context, output_schema and more. Its stdout is
    the result: JSON, or plain text where the contract allows a string. Any exit code but 0 fails the attempt.

    Ctrl-C or SIGTERM finishes the work in hand; a second one gives it up.
    """
    performer: Performer
    if command is None:
        from turnout.agents.roster import Profiled
        from turnout.cli.commands.work.rosters import roster_for

        performer = Profiled(roster_for(file, profiles, providers, model))
    elif providers or model or file:
        raise click.UsageError("--exec does not go with --provider, --model or --profiles.")
    elif not command.strip():
        raise click.BadParameter("The command is empty.", param_hint="--exec")
    else:
        performer = Command(command)
    worker = Agent(
        performer,
        name=name,
        queue=list(queues) or None,
        run=run,
        concurrency=concurrency,
        tools=tools,
        skills=skills,
        profiles=profiles,
        fresh_context=fresh,
        workspace=True,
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
