"""One plain HTTP request on a connection of its own.

Importing aiohttp takes as long as the rest of a short command, and this needs only httptools' parser.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Any, Self
from urllib.parse import urlsplit

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from turnout import limits
from turnout.client.address import Address
from turnout.client.responses import CONNECT_SECONDS, READ_SECONDS, Response, Unsent

_PLAIN_URL = re.compile(r"http://[!-~]+")


def can_send(address: Address, content: bytes | None) -> bool:
    """A large body is left to the pool, as here the time to send it would count as waiting for the answer."""
    return not address.proxy and bool(_PLAIN_URL.fullmatch(address.url)) and len(content or b"") <= limits.MIB


async def send(
    address: Address, method: str, path: str, headers: dict[str, str], content: bytes | None
) -> Response:
    url = urlsplit(address.url)
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            reader, writer = await asyncio.open_connection(url.hostname, url.port or 80, limit=limits.MIB)
    except (OSError, UnicodeError) as error:
        raise Unsent(error, str(error) or "Connection timed out") from error
    headers = {**headers, "Host": url.netloc, "Connection": "close"}
    if method != "GET":
        headers["Content-Length"] = str(len(content or b""))
    lines = [f"{method} {url.path}{path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    response = _Response(reader, writer)
    try:
        writer.write("\r\n".join([*lines, "", ""]).encode() + (content or b""))
        while not response.status:
            await response.receive()
    except BaseException:
        writer.transport.abort()
        raise
    return response


class _Response:
    """The parser calls the methods whose names begin with `on_`."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._parser = HttpResponseParser(self)
        self._unread = bytearray()
        self._ends_at_close = True
        self._ended = False
        self.status = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._writer.transport.abort()

    async def read(self) -> bytes:
        while not self._ended:
            await self.receive()
        return self._take(len(self._unread))

    async def read_line(self, most: int) -> bytes:
        searched = 0
        while not (length := self._unread.find(b"\n", searched) + 1) and not self._ended:
            if (searched := len(self._unread)) > most:
                raise ConnectionError("A line of the answer is too long")
            await self.receive()
        return self._take(length or len(self._unread))

    async def pieces(self) -> AsyncIterator[bytes]:
        while self._unread or not self._ended:
            if self._unread:
                yield self._take(len(self._unread))
            else:
                await self.receive()

    async def receive(self) -> None:
        async with asyncio.timeout(READ_SECONDS):
            data = await self._reader.read(limits.MIB)
        if not data:
            if not (self.status and self._ends_at_close):
                raise ConnectionError("Server disconnected")
            self._ended = True
            return
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            raise ConnectionError("The answer is not valid HTTP") from error

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() in (b"content-length", b"transfer-encoding"):
            self._ends_at_close = False

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:  # A lower one comes before the answer.
            self.status = status

    def on_body(self, piece: bytes) -> None:
        self._unread += piece

    def on_message_complete(self) -> None:
        self._ended = bool(self.status)

    def _take(self, count: int) -> bytes:
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken
