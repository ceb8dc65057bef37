"""A server that lasts as long as one command, for when no other is running."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from turnout.cli.hosts.lifetime import hosted_service, run_loop
from turnout.cli.hosts.logs import log_to_stderr
from turnout.cli.hosts.supervision import RunWorker
from turnout.discovery import advertised
from turnout.settings import Settings


@dataclass(frozen=True)
class Temporary:
    url: str
    token: str
    work_on: Callable[[str], None]


@contextmanager
def temporary_server(
    settings: Settings, imports: Sequence[str] = (), *, to_work: bool = False
) -> Iterator[Temporary]:
    """Run a server for the block. `to_work` adds a worker, for only the run that `work_on` is given."""
    log_to_stderr(settings, "warning")
    # The worker starts first, so that its imports overlap with this process's.
    child = RunWorker([f"--import={name}" for name in imports]) if to_work else None
    with ExitStack() as stack:
        try:
            from turnout.api.server import listen, url_of
            from turnout.store.admin import schema
            from turnout.store.connections.database import direct_url, open_database

            url = stack.enter_context(open_database(settings))
            schema.migrate(direct := direct_url(settings, url), only_new=bool(settings.database_url))
            listening = stack.enter_context(listen("127.0.0.1", 0))
            address = url_of(listening)
            token = stack.enter_context(_in_thread(settings, url, direct, listening))
            if child is not None:
                child.await_ready()
                stack.enter_context(advertised(settings, address, temporary=True))
            yield Temporary(address, token, child.work_on if child else lambda run_id: None)
        finally:
            if child is not None:
                child.stop()


@contextmanager
def _in_thread(settings: Settings, url: str, direct: str, listening: socket.socket) -> Iterator[str]:
    from turnout.api.server import serving

    token: Future[str] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        try:
            async with hosted_service(url, direct, temporary=True) as service, serving(service, listening):
                token.set_result(await service.tokens.bootstrap(settings))
                await asyncio.wrap_future(stop)
        except Exception as error:
            token.set_exception(error)

    thread = threading.Thread(target=run_loop, args=[serve()], name="server", daemon=True)
    thread.start()
    try:
        yield token.result()
    finally:
        stop.set_result(None)
        thread.join()
