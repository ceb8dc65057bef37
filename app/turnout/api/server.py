"""Serving the application on a socket."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

import uvicorn

from turnout.api.app import create_app
from turnout.errors import Unavailable
from turnout.service.core import Service

_SHUTDOWN_SECONDS = 10
# Longer than clients and proxies keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Leave signals to the process, which has more to stop than this server."""
        return nullcontext()


def listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            message = f"Port {port} on {host} is taken. Stop what is using it, or choose another with --port."
            raise Unavailable("port_taken", message) from None
        raise Unavailable("cannot_listen", f"Cannot listen on {host}, port {port}: {error}") from None
    # Connections inherit this. Without it, on asyncio's own loop, a body waits 40 ms behind its headers.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def url_of(listening: socket.socket) -> str:
    host, port, *_ = listening.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(
    service: Service, listening: socket.socket, allowed_hosts: Collection[str] = ()
) -> AsyncIterator[None]:
    app = create_app(allowed_hosts)
    app.state.service = service
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listening]))
    try:
        yield
    finally:
        service.polls.close()
        server.should_exit = True
        await running
