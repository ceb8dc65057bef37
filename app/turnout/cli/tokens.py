"""`turnout tokens`"""

from typing import get_args

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.terminal import moment, note, print_json, print_table, safe
from turnout.client.address import local_token
from turnout.settings import Settings
from turnout.wire import Role


@click.group()
def tokens() -> None:
    """Create, list and revoke access tokens."""


@tokens.command()
@click.argument("owner")
@click.option(
    "--role", "roles", type=click.Choice(get_args(Role)), multiple=True, required=True, help="Repeatable."
)
@options.queues
@options.as_json
def create(owner: str, roles: tuple[Role, ...], queues: tuple[str, ...], as_json: bool) -> None:
    """Make a token for OWNER, and print it."""
    with connect() as server:
        created = server.client.create_token(owner, list(roles), queues=list(queues) or None)
    if as_json:
        print_json(created)
        return
    click.echo(created.token)
    note(f"It is shown only this once. To revoke it: turnout tokens revoke {created.id}")


@tokens.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    with connect() as server:
        found = list(server.client.tokens())
    if as_json:
        print_json(found)
        return
    print_table(
        ["ID", "OWNER", "ROLES", "QUEUES", "CREATED"],
        (
            [
                each.id,
                each.owner,
                ",".join(each.roles),
                ",".join(each.queues or ["any"]),
                moment(each.created_at),
            ]
            for each in found
        ),
        empty="There are no tokens.",
    )


@tokens.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """Revoke a token, by the id that `list` gives."""
    with connect() as server:
        server.client.revoke_token(token_id)
    click.echo(safe(f"Revoked {token_id}"))


@tokens.command()
@click.option("--agent", is_flag=True, help="The agent token, in place of the admin token.")
def show(agent: bool) -> None:
    """Print the token that the first start made. Needs no server."""
    click.echo(safe(local_token(Settings.from_environment(), "agent" if agent else "admin")))
