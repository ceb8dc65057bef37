"""A request on a connection of its own, by the standard library, since aiohttp is slow to import."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from turnout.client.address import Address
from turnout.client.connections import CONNECT_SECONDS, READ_SECONDS, Unsent


def can_send(address: Address) -> bool:
    return not address.proxy and address.url.startswith("http://") and address.url.isascii()


async def send(
    address: Address, method: str, path: str, headers: dict[str, str], content: bytes | None
) -> tuple[int, bytes]:
    """Return the answer's status and body. A cancel hangs up, so that a long poll ends."""
    url, answer = urlsplit(address.url), Future[tuple[int, bytes]]()
    connection = HTTPConnection(url.netloc, timeout=CONNECT_SECONDS)
    answer.set_running_or_notify_cancel()

    def exchange() -> None:
        try:
            with closing(connection):
                _connect(connection)
                if not waiting.cancelled():
                    connection.request(method, url.path + path, content, {"Accept": "*/*", **headers})
                    with connection.getresponse() as response:
                        answer.set_result((response.status, response.read()))
        except HTTPException as error:
            answer.set_exception(ConnectionError(str(error) or type(error).__name__))
        except Exception as error:
            answer.set_exception(error)

    waiting = asyncio.wrap_future(answer)
    threading.Thread(target=exchange, name="turnout-request", daemon=True).start()
    try:
        return await waiting
    except asyncio.CancelledError:
        if open_socket := connection.sock:
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
        raise


def _connect(connection: HTTPConnection) -> None:
    try:
        connection.connect()
    except (OSError, UnicodeError) as error:
        raise Unsent(error, error) from error
    connection.sock.settimeout(READ_SECONDS)
