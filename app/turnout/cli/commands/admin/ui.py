"""`turnout ui`"""

import click

from turnout.cli.display.terminal import moment, note, safe
from turnout.client import Client


@click.command()
def ui() -> None:
    """Print a link that signs one browser in to the web UI, as your token."""
    with Client(retry_for=0) as client:
        link = client.sign_in_link()
    click.echo(safe(link.url))
    note(f"It works once, until {moment(link.expires_at)}.")
