"""What the transport needs of an HTTP connection. One that breaks raises `OSError`."""

import os
from collections.abc import AsyncIterator
from typing import Any, Protocol, Self

from turnout import limits

CONNECT_SECONDS = 10
# Shorter than servers and proxies keep an idle connection, so that no request meets a closing one.
IDLE_SECONDS = 4
# Longer than any long poll, so that only a dead connection reaches it.
READ_SECONDS = limits.LONG_POLL_SECONDS + 30


class Unsent(OSError):
    """No connection was made, so the request never left. A `lasting` cause, as in TLS, is not waited out."""

    def __init__(self, cause: Exception, wording: object, *, lasting: bool = False) -> None:
        errno = cause.errno if isinstance(cause, ConnectionError) else None
        super().__init__(os.strerror(errno) if errno else str(wording))
        self.lasting = lasting


class Response(Protocol):
    """An answer whose headers have come. Its body is read inside `async with`."""

    status: int

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None: ...

    async def read(self) -> bytes: ...

    async def read_line(self, most: int) -> bytes:
        """Return the next line, of at most `most` bytes, or nothing at the body's end."""

    def pieces(self) -> AsyncIterator[bytes]: ...
