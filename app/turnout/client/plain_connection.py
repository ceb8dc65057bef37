"""One plain HTTP/1.1 connection, on httptools' parser. It carries a request at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any, Self, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from turnout import limits
from turnout.client.responses import READ_SECONDS

_UNREAD_BYTES = limits.MIB  # Past this, the server waits for the answer's reader.


class Connection(asyncio.Protocol):
    """It is also the `Response` to its latest request. The parser calls the methods that begin with `on_`."""

    _transport: asyncio.Transport

    def __init__(self, release: Callable[["Connection"], None]) -> None:
        """`release` is called when an answer's reader has done with it."""
        self._release = release
        self._loop = asyncio.get_running_loop()
        self._parser = HttpResponseParser(self)
        self._reader: asyncio.Future[None] | None = None
        self._unread = bytearray()
        self._broken: OSError | None = None
        self._ended = True
        self._ends_at_close = self._may_stay_open = False
        self.status = 0

    @property
    def is_reusable(self) -> bool:
        return self._ended and self._may_stay_open and not (self._broken or self._transport.is_closing())

    async def request(self, message: bytes) -> None:
        """Send a whole request, and wait for the answer's headers."""
        self.status, self._ended, self._ends_at_close = 0, False, True
        try:
            if self._broken is None:
                self._transport.write(message)
            while not self.status:
                await self._receive()
        except BaseException:
            self.close()
            self._release(self)
            raise

    def close(self, why: str = "The connection was closed") -> None:
        self._break(ConnectionError(why))
        self._transport.abort()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        # An answer may come before all of its request has left.
        if self._unread or self._transport.get_write_buffer_size():
            self.close()
        self._release(self)

    async def read(self) -> bytes:
        while not self._ended:
            await self._receive()
        return self._take(len(self._unread))

    async def read_line(self, most: int) -> bytes:
        searched = 0
        while not (length := self._unread.find(b"\n", searched) + 1) and not self._ended:
            if (searched := len(self._unread)) > most:
                raise ConnectionError("A line of the answer is too long")
            await self._receive()
        return self._take(length or len(self._unread))

    async def pieces(self) -> AsyncIterator[bytes]:
        while self._unread or not self._ended:
            if self._unread:
                yield self._take(len(self._unread))
            else:
                await self._receive()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self.close("The answer is not valid HTTP")
            return
        if self._reader is not None:
            self._wake()
        elif len(self._unread) > _UNREAD_BYTES and not self._ended:
            self._transport.pause_reading()

    def eof_received(self) -> None:
        self._ended |= bool(self.status) and self._ends_at_close
        self._break(ConnectionError("Server disconnected"))

    def connection_lost(self, error: Exception | None) -> None:
        self._break(ConnectionError(str(error or "Server disconnected")))

    def on_message_begin(self) -> None:
        if self._ended:
            raise HttpParserError("Nothing was asked.")

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() in (b"content-length", b"transfer-encoding"):
            self._ends_at_close = False

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:  # A lower one comes before the answer.
            self.status, self._may_stay_open = status, self._parser.should_keep_alive()

    def on_body(self, piece: bytes) -> None:
        self._unread += piece

    def on_message_complete(self) -> None:
        self._ended = bool(self.status)

    async def _receive(self) -> None:
        """Wait until more has come, or the connection has broken. If it already has, raise the cause."""
        if self._broken is not None:
            raise self._broken
        self._transport.resume_reading()
        self._reader = self._loop.create_future()
        timer = self._loop.call_later(READ_SECONDS, self.close, "Timeout on reading data from socket")
        try:
            await self._reader
        finally:
            self._reader = None
            timer.cancel()

    def _break(self, cause: OSError) -> None:
        self._broken = self._broken or cause
        self._wake()

    def _wake(self) -> None:
        if self._reader is not None and not self._reader.done():
            self._reader.set_result(None)

    def _take(self, count: int) -> bytes:
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken
