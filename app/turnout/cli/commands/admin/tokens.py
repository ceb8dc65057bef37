"""`turnout tokens` and `turnout ui`"""

from typing import get_args

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.reports import print_list
from turnout.cli.display.terminal import moment, note, print_json, safe
from turnout.client import Client
from turnout.client.address import local_token, require_owner
from turnout.discovery import local_server
from turnout.errors import Malformed, Unauthorized, Unavailable
from turnout.service.access.token_files import read_or_make
from turnout.settings import LocalRole, Settings
from turnout.wire import Role


@click.group()
def tokens() -> None:
    """Create, list, revoke and renew access tokens."""


@tokens.command()
@click.argument("owner")
@click.option(
    "--role", "roles", type=click.Choice(get_args(Role)), multiple=True, required=True, help="Repeatable."
)
@options.queues
@options.as_json
def create(owner: str, roles: tuple[Role, ...], queues: tuple[str, ...], as_json: bool) -> None:
    """Make a token for OWNER, and print it."""
    created = connect().client.create_token(owner, list(roles), queues=list(queues) or None)
    if as_json:
        print_json(created)
        return
    click.echo(created.token)
    note(f"It is shown only this once. To revoke it: turnout tokens revoke {created.id}")


@tokens.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    found = list(connect().client.tokens())
    rows = (
        [one.id, one.owner, ",".join(one.roles), ",".join(one.queues or ["any"]), moment(one.created_at)]
        for one in found
    )
    print_list(found, ["ID", "OWNER", "ROLES", "QUEUES", "CREATED"], rows, "There are no tokens.", as_json)


@tokens.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """Revoke a token, by the id that `list` gives."""
    client = connect().client
    owners = [each.owner for each in client.tokens() if each.id == token_id.lower()]
    client.revoke_token(token_id)
    click.echo(safe(f"Revoked {token_id}"))
    for owner in set(owners) & set(get_args(LocalRole)):
        note(f"If that was the built-in {owner} token, make a new one with: turnout tokens renew")


@tokens.command()
def renew() -> None:
    """Replace the built-in admin or agent token, if it has been revoked or lost.

    The token that it replaces stops working. Run it as the owner of the server's data folder. It needs no
    token, and the server needs no restart.
    """
    settings = Settings.from_environment()
    require_owner(settings)
    if server := local_server(settings):
        _renew(server.url, settings)
        return

    from turnout.cli.hosts.temporary import temporary_server
    from turnout.store.connections.database import has_database

    if not has_database(settings):
        raise Unavailable(
            "server_unreachable",
            f"No server runs on the data folder {settings.data_dir}. "
            "Run this where the server runs, with its TURNOUT_DATA_DIR.",
        )
    with temporary_server(settings):  # A server that starts replaces them.
        click.echo("The admin and the agent token work. `turnout tokens show` prints them.")


def _renew(url: str, settings: Settings) -> None:
    for role in get_args(LocalRole):
        file = settings.token_file(role)
        kept = file.read_text(errors="replace").strip() if file.exists() else None
        given = settings.admin_token if role == "admin" else None
        if any(_works(url, token) for token in (given, kept) if token):
            click.echo(f"The {role} token works, and stays.")
            continue
        file.unlink(missing_ok=True)
        # At the new token's first use, the server adopts it and revokes the old one.
        _try_token(url, read_or_make(file))
        click.echo(safe(f"Made a new {role} token, in {file}"))
    if settings.admin_token and not _works(url, settings.admin_token):
        note("TURNOUT_ADMIN_TOKEN is refused. Unset it here, and before the server's next start.")


def _works(url: str, token: str) -> bool:
    try:
        _try_token(url, token)
    except (Unauthorized, Malformed):
        return False
    return True


def _try_token(url: str, token: str) -> None:
    """Make a call that every role may make."""
    with Client(url, token, retry_for=0, keep_alive=False) as client:
        next(client.queues(), None)


@tokens.command()
@click.option("--agent", is_flag=True, help="The agent token, in place of the admin token.")
def show(agent: bool) -> None:
    """Print the token that the first start made. Needs no server."""
    click.echo(safe(local_token(Settings.from_environment(), "agent" if agent else "admin")))


@click.command()
def ui() -> None:
    """Print a link that signs one browser in to the web UI, as your token."""
    with Client(retry_for=0, keep_alive=False) as client:
        link = client.sign_in_link()
    click.echo(safe(link.url))
    note(f"It works once, until {moment(link.expires_at)}.")
