"""`turnout run`"""

import os
from difflib import get_close_matches
from pathlib import Path

import click

from turnout import limits
from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.files import SUFFIXES, Bundle, examples
from turnout.cli.terminal import note, print_json
from turnout.cli.watching import watch_to_the_end
from turnout.client import Client
from turnout.errors import NotFound


@click.command()
@click.argument("workflow", metavar="FILE|NAME")
@click.option(
    "--input", "given", default="{}", metavar="JSON|@FILE|-", help="The run's input.  [default: {}]"
)
@click.option("--detach", is_flag=True, help="Print the run's id, and do not wait.")
@click.option("--key", help="Starting again with the same key gives the same run.")
@click.option(
    "--priority",
    type=click.IntRange(-limits.PRIORITY, limits.PRIORITY),
    default=0,
    metavar="N",
    help="Higher goes first.",
)
@options.labels
@options.imports
@click.option("--json", "as_json", is_flag=True, help="Print the whole run, and not only its output.")
def run(
    workflow: str,
    given: str,
    detach: bool,
    key: str | None,
    priority: int,
    labels: dict[str, str],
    imports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run a workflow, show its progress and print its output.

    A FILE is published first. A NAME (or NAME@3) is a published workflow, or else an example that
    ships with Turnout. With no server running, one is started for as long as the run takes.
    """
    run_input = options.read_value(given, "--input")
    bundle = _bundle(workflow)
    with connect(to_work=True, imports=imports) as server:
        name, version = _publish(bundle, server.client) if bundle else _find(workflow, server.client)
        started = server.client.start(
            name, run_input, version=version, key=key, priority=priority, labels=labels
        )
        if not detach:
            watch_to_the_end(server, started, as_json=as_json)
            return
        if as_json:
            print_json(started)
        else:
            click.echo(started.id)
        if not started.ended:
            server.mention_if_unattended(started.id)


def _bundle(workflow: str) -> Bundle | None:
    """The file, checked before any server starts. None if `workflow` may be a name or an example."""
    path = Path(workflow)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 - Path.exists raises on a long name
        return Bundle([path])
    is_example = path.parent == Path("workflows") and path.stem in examples()
    if ("/" in workflow or path.suffix in SUFFIXES) and not is_example:
        raise NotFound("not_found", f"There is no workflow file at {workflow}.")
    return None


def _publish(bundle: Bundle, client: Client) -> tuple[str, int]:
    published = bundle.publish(client)
    for each in published:
        if each.created:
            note(f"Published {each.name}@{each.version}")
    return published[-1].name, published[-1].version


def _find(workflow: str, client: Client) -> tuple[str, int | None]:
    shipped = examples()
    if "/" in workflow:
        return _publish(Bundle([shipped[Path(workflow).stem]]), client)
    name, version = options.split_version(workflow)
    try:
        return client.get_workflow(name).name, version
    except NotFound:
        if workflow in shipped:
            return _publish(Bundle([shipped[workflow]]), client)
    close = get_close_matches(name, [*shipped, *(each.name for each in client.workflows(limit=1000))], 1)
    advice = f'Did you mean "{close[0]}"?' if close else f"The examples are: {', '.join(shipped)}."
    raise NotFound("not_found", f'"{workflow}" is not a file, a published workflow or an example. {advice}')
