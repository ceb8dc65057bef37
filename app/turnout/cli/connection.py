"""Connects a command to the running server, or else to a temporary one that ends with the command."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import click

from turnout.cli.display.terminal import note
from turnout.client import AsyncClient, Client
from turnout.client.address import DEFAULT_URL
from turnout.discovery import local_server
from turnout.errors import TurnoutError
from turnout.files import WorkflowFiles
from turnout.settings import Settings
from turnout.wire import Document, Published

# Someone is waiting at the prompt, and can run the command again.
_RETRY_SECONDS = 3
_WATCHING_RETRY_SECONDS = 60


@dataclass(frozen=True)
class Connection:
    client: Client
    url: str | None = None
    token: str | None = None
    work_on: Callable[[str], object] | None = None
    """Starts a worker for one run. It is None unless this command runs its own temporary server."""

    def client_for_watching(self) -> AsyncClient:
        """Return a new client that waits out a restart of the server."""
        return AsyncClient(self.url, self.token, retry_for=_WATCHING_RETRY_SECONDS, keep_alive=False)

    def mention_if_unattended(self, run_id: str) -> None:
        if self.work_on:
            note(
                "No server is running, so scripts and tasks wait. "
                f"Run them with `turnout runs watch {run_id}` or `turnout serve`."
            )

    def publish(self, bundle: WorkflowFiles) -> list[Published]:
        """Publish the files in one transaction, so that a refusal leaves every workflow as it was."""
        from turnout.definition.reading.edits import text_of

        return self.client.publish_all(Document(text_of(one.content), str(one.path)) for one in bundle.files)


def connect(*, to_work: bool = False, imports: Sequence[str] = ()) -> Connection:
    """Connect to a server until the command ends. Call it once, as each call may start a server."""
    return click.get_current_context().with_resource(connected(to_work=to_work, imports=imports))


@contextmanager
def connected(*, to_work: bool = False, imports: Sequence[str] = ()) -> Iterator[Connection]:
    """Connect for one block. `to_work` asks for a server with a worker, so not another's temporary one."""
    settings = Settings.from_environment()
    if settings.url or _has_server(settings, to_work):
        if set(imports) - set(settings.imports):
            note(
                "--import is left aside: the running server's workers do the tasks, with their own --import."
            )
        with Client(retry_for=_RETRY_SECONDS, keep_alive=False) as client:
            yield Connection(client)
        return

    from turnout.cli.hosts.temporary import temporary_server

    with temporary_server(settings, imports, to_work=to_work) as server:
        token = settings.token or server.token
        with Client(server.url, token, retry_for=_RETRY_SECONDS, keep_alive=False) as client:
            yield Connection(client, server.url, token, server.work_on)


def _has_server(settings: Settings, to_work: bool) -> bool:
    if server := local_server(settings):
        return not (server.temporary and to_work) and _answers(server.url)
    # A token with no address is for a server that keeps its files elsewhere, as under Docker Compose.
    return settings.token is not None and _answers(DEFAULT_URL)


def _answers(url: str) -> bool:
    try:
        with Client(url, retry_for=0, keep_alive=False) as client:
            client.health()
    except TurnoutError as error:
        # A server whose database is away still runs.
        return error.code not in ("server_unreachable", "reply_lost", "unexpected_answer")
    return True
