"""`turnout runs signal`, `pause` and `resume`"""

import click

from turnout.cli import options
from turnout.cli.connection import Connection, connect
from turnout.cli.display.reports import print_result
from turnout.cli.display.terminal import note
from turnout.wire import Run


@click.command()
@options.run_id
@click.argument("name")
@click.option("--value", "given", default="null", metavar="JSON|@FILE|-", help="What the wait gives.")
@click.option("--key", help="Sending again with the same key sends nothing.")
@options.as_json
def signal(run_id: str, name: str, given: str, key: str | None, as_json: bool) -> None:
    """Send a signal. It is kept until a wait node takes it."""
    value = options.read_value(given, "--value")
    with connect() as server:
        run = server.client.signal(run_id, name, value, key=key)
        _report(server, run, f'Sent "{name}" to {run.id}: {run.status}', as_json)
    if run.waiting_on and not as_json:
        note(f'At "{run.waiting_on.node}": {run.waiting_on.message}')


@click.command()
@options.run_id
@options.as_json
def pause(run_id: str, as_json: bool) -> None:
    """Take a run's work off offer. Live claims may finish, and deadlines go on."""
    with connect() as server:
        run = server.client.pause(run_id)
        _report(server, run, f"Paused {run.id}", as_json)


@click.command()
@options.run_id
@options.as_json
def resume(run_id: str, as_json: bool) -> None:
    """Put a paused run's work on offer again."""
    with connect() as server:
        run = server.client.resume(run_id)
        _report(server, run, f"Resumed {run.id}", as_json)


def _report(server: Connection, run: Run, headline: str, as_json: bool) -> None:
    print_result(run, headline, as_json)
    if run.status == "running":
        server.mention_if_unattended(run.root_id)


COMMANDS = [signal, pause, resume]
