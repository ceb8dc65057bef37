"""Plain HTTP straight to a server, which is what most calls are.

A request here takes under half the CPU that it does on aiohttp, which is also slow to import.
"""

import asyncio
import re
import socket
import time
from urllib.parse import urlsplit

from aiohappyeyeballs import start_connection

from turnout import limits
from turnout.client.address import Address
from turnout.client.plain_connection import Connection
from turnout.client.responses import CONNECT_SECONDS, IDLE_SECONDS, Response, Unsent

_PLAIN_URL = re.compile(r"http://[!-~]+")
_NEXT_ADDRESS_SECONDS = 0.25  # how long one of a name's addresses is tried alone


def can_send(address: Address, content: bytes | None) -> bool:
    """A large body is left to aiohttp, as here the time to send it would count as waiting for the answer."""
    return not address.proxy and bool(_PLAIN_URL.fullmatch(address.url)) and len(content or b"") <= limits.MIB


class PlainPool:
    """Any number of connections: with a cap, long polls would use it up and hold back renewals."""

    def __init__(self, keep_alive: bool) -> None:
        self._keep_alive = keep_alive
        self.loop = asyncio.get_running_loop()
        self._in_use: dict[Connection, str] = {}  # with its server's URL
        self._idle: dict[Connection, tuple[str, float]] = {}  # and when it expires, the latest last
        self._expiry: asyncio.TimerHandle | None = None

    async def close(self) -> None:
        self._keep_alive = False
        if self._expiry:
            self._expiry.cancel()
        for connection in [*self._in_use, *self._idle]:
            connection.close()
        await asyncio.sleep(0)  # The loop closes the sockets.

    async def send(
        self, address: Address, method: str, path: str, headers: dict[str, str], content: bytes | None
    ) -> Response:
        url = urlsplit(address.url)
        head = f"{method} {url.path}{path} HTTP/1.1\r\nHost: {url.netloc}\r\n"
        for name, value in headers.items():
            head += f"{name}: {value}\r\n"
        if "Accept" not in headers:
            head += "Accept: */*\r\n"  # The MCP endpoint refuses a request that has none.
        if method != "GET":
            head += f"Content-Length: {len(content or b'')}\r\n"
        if not self._keep_alive:
            head += "Connection: close\r\n"
        message = f"{head}\r\n".encode() + (content or b"")
        if connection := self._take_idle(address.url):
            try:
                return await self._request(connection, address.url, message)
            except ConnectionError:
                if method != "GET":  # The server may just have closed it, but only a read is sure to be safe.
                    raise
        return await self._request(await self._connect(url.hostname, url.port or 80), address.url, message)

    async def _request(self, connection: Connection, url: str, message: bytes) -> Connection:
        self._in_use[connection] = url
        await connection.request(message)
        return connection

    async def _connect(self, host: str | None, port: int) -> Connection:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                try:  # An address needs no thread, and the loop's may all be busy.
                    found = socket.getaddrinfo(
                        host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST
                    )
                except socket.gaierror:
                    found = await self.loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
                connected = await start_connection(found, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
                _, connection = await self.loop.create_connection(
                    lambda: Connection(self._release), sock=connected
                )
        except (OSError, UnicodeError) as error:
            raise Unsent(error, str(error) or "Connection timed out") from error
        return connection

    def _take_idle(self, url: str) -> Connection | None:
        while self._idle:
            connection, (its_url, expires) = self._idle.popitem()
            if connection.is_reusable and its_url == url and time.monotonic() < expires:
                return connection
            connection.close()
        return None

    def _release(self, connection: Connection) -> None:
        url = self._in_use.pop(connection)
        if self._keep_alive and connection.is_reusable:
            self._idle[connection] = url, time.monotonic() + IDLE_SECONDS
            self._expiry = self._expiry or self.loop.call_later(IDLE_SECONDS, self._close_expired)
        else:
            connection.close()

    def _close_expired(self) -> None:
        now = time.monotonic()
        for connection in [one for one, (_, expires) in self._idle.items() if expires <= now]:
            del self._idle[connection]
            connection.close()
        self._expiry = self.loop.call_later(IDLE_SECONDS, self._close_expired) if self._idle else None
