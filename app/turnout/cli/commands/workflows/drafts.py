"""`turnout workflows draft`"""

from pathlib import Path

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.reports import draft_state, print_draft_state, print_published, print_text
from turnout.cli.display.terminal import note, print_json, safe
from turnout.errors import Conflict
from turnout.files import read_file

_REVISION = "The draft's revision, as `draft show` gave it."


@click.group()
def draft() -> None:
    """Work on a workflow's unpublished text."""


@draft.command()
@click.argument("name")
@click.argument("path", metavar="[FILE]", type=options.EXISTING_FILE, required=False)
@options.as_json
def new(name: str, path: Path | None, as_json: bool) -> None:
    """Begin a new workflow as a draft, empty or from a FILE that may be incomplete."""
    content = read_file(path) if path else None
    print_draft_state(connect().client.create_draft(name, content), as_json)


@draft.command()
@click.argument("name")
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Print the draft's text, and on stderr its revision and problems."""
    found = connect().client.get_draft(name)
    if as_json:
        print_json(found)
        return
    print_text(found.text)
    note("\n".join([draft_state(found), *map(str, found.problems)]))


@draft.command()
@click.argument("name")
@click.argument("path", metavar="FILE", type=options.EXISTING_FILE)
@click.option("--revision", type=int, help=f"{_REVISION} Needed if it has unpublished changes.")
@options.as_json
def save(name: str, path: Path, revision: int | None, as_json: bool) -> None:
    """Replace the draft with a FILE, which may be incomplete."""
    content = read_file(path)
    client = connect().client
    if revision is None:
        current = client.get_draft(name)
        if current.unpublished:
            advice = f"To replace it, add --revision {current.revision}."
            raise Conflict("stale_revision", f"{draft_state(current)} {advice}")
        revision = current.revision
    print_draft_state(client.save_draft(name, content, revision), as_json)


@draft.command()
@click.argument("name")
@click.option("--revision", type=int, help=f"{_REVISION} Publish only if it has not changed since.")
@options.as_json
def publish(name: str, revision: int | None, as_json: bool) -> None:
    """Publish the draft as the next version."""
    print_published([connect().client.publish_draft(name, revision)], as_json)


@draft.command()
@click.argument("name")
@click.option("--revision", type=int, required=True, help=_REVISION)
def discard(name: str, revision: int) -> None:
    """Go back to the published text. A workflow that was never published is removed."""
    connect().client.discard_draft(name, revision)
    click.echo(safe(f"Draft of {name} discarded."))
