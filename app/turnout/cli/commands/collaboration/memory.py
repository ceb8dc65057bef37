"""`turnout memory`. Inside a script it asks that script's worker, and otherwise the server."""

from typing import Any

import click
import msgspec

from turnout import values
from turnout.cli import options
from turnout.cli.display.reports import print_list
from turnout.cli.display.terminal import moment, note, print_json
from turnout.cli.worker_access import in_script, use_memory
from turnout.errors import TurnoutError
from turnout.wire.memory import MemoryCall, MemoryDocument, MemoryReceipt

_STALE = 3
_revision = click.option(
    "--revision",
    type=click.IntRange(0, 10**18),
    help=f"Only if it is still at this one (0: if it does not exist). Otherwise exit with {_STALE}.",
)


@click.group()
def memory() -> None:
    """Read and write small JSON documents that outlast runs."""


@memory.command()
@click.argument("scope")
@click.argument("key")
@click.option("--json", "as_json", is_flag=True, help="Print the whole document, with its revision.")
def get(scope: str, key: str, as_json: bool) -> None:
    """Print a document's value as JSON, or null if it does not exist."""
    document = _carry_out(MemoryCall("get", scope, key), MemoryDocument)
    print_json(document if as_json else document.value)


# A negative number is a value, and no option.
@memory.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("scope")
@click.argument("key")
@click.argument("value", metavar="JSON|@FILE|-")
@_revision
@options.as_json
def set_(scope: str, key: str, value: str, revision: int | None, as_json: bool) -> None:
    """Write a document. It prints nothing, so a script's own result stays intact."""
    data = values.submitted(options.read_value(value, "The value"), "The document").data
    written = _carry_out(MemoryCall("set", scope, key, data, revision), MemoryReceipt)
    if as_json:
        print_json(written)


@memory.command()
@click.argument("scope")
@click.argument("key")
@_revision
def delete(scope: str, key: str, revision: int | None) -> None:
    """Delete a document, if it exists."""
    _carry_out(MemoryCall("delete", scope, key, None, revision), None)


@memory.command("list")
@click.argument("scope", required=False)
@options.as_json
def list_(scope: str | None, as_json: bool) -> None:
    """List a scope's documents, or else the scopes."""
    if scope is None:
        _list_scopes(as_json)
        return
    documents = _carry_out(MemoryCall("list", scope), list[MemoryDocument])
    rows = ((d.key, d.revision, moment(d.updated_at), d.updated_by, values.dumps(d.value)) for d in documents)
    headings = ["KEY", "REVISION", "UPDATED", "BY", "VALUE"]
    print_list(documents, headings, rows, "This scope has no documents.", as_json)


def _list_scopes(as_json: bool) -> None:
    if in_script():
        raise click.UsageError("Inside a script, name the scope to list.")
    from turnout.cli.connection import connect

    scopes = list(connect().client.memory_scopes())
    rows = ((scope.scope, scope.documents, f"{scope.size:,}") for scope in scopes)
    print_list(scopes, ["SCOPE", "DOCUMENTS", "BYTES"], rows, "Memory is empty.", as_json)


def _carry_out(call: MemoryCall, answer: Any) -> Any:
    try:
        if in_script():
            return msgspec.convert(use_memory(call), answer)
        return _ask_server(call)
    except TurnoutError as error:
        if error.code != "stale_revision":
            raise
        note(f"Error: {error}")
        raise SystemExit(_STALE) from None


def _ask_server(call: MemoryCall) -> object:
    from turnout.cli.connection import connect  # slow to import, and a script does without it

    client = connect().client
    match call.action:
        case "get":
            return client.get_memory(call.scope, call.key)
        case "set":
            return client.set_memory(call.scope, call.key, call.value, revision=call.revision)
        case "delete":
            client.delete_memory(call.scope, call.key, revision=call.revision)
            return None
        case "list":
            return list(client.memory(call.scope))
