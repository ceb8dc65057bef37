"""Memory and artifacts for scripts, which have no token and may run where no server does.

The worker answers on a loopback port of its own. A credential is good for these alone, and for one attempt.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from typing import TypeAlias

import msgspec

from turnout import limits
from turnout.errors import Malformed, TurnoutError, Unauthorized
from turnout.wire.memory import MemoryCall
from turnout.wire.scripts import ACCESS_VARIABLE, ArtifactCall, ScriptAnswer, ScriptRequest

log = logging.getLogger(__name__)

Reply: TypeAlias = tuple[object, AsyncIterator[bytes] | None]
Serve: TypeAlias = Callable[[MemoryCall | ArtifactCall], Awaitable[Reply]]

_HOST = "127.0.0.1"
_REQUEST_SECONDS = 30


class ScriptAccess:
    def __init__(self) -> None:
        self._lent: dict[str, Serve] = {}
        self._server: asyncio.Server | None = None
        self._opening = asyncio.Lock()

    @asynccontextmanager
    async def lend(self, serve: Serve) -> AsyncIterator[dict[str, str]]:
        """Yield the variable that gives one script access. The port opens with the worker's first script."""
        async with self._opening:
            if self._server is None:
                most = 2 * limits.SUBMITTED_VALUE_BYTES
                self._server = await asyncio.start_server(self._handle_connection, _HOST, 0, limit=most)
        credential, port = secrets.token_hex(24), self._server.sockets[0].getsockname()[1]
        self._lent[credential] = serve
        try:
            yield {ACCESS_VARIABLE: f"{credential}@{_HOST}:{port}"}
        finally:
            del self._lent[credential]

    def close(self) -> None:
        if self._server is not None:
            self._server.close()

    async def _handle_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # readline raises ValueError past its limit.
        with closing(writer), suppress(OSError, ValueError):
            line = await asyncio.wait_for(reader.readline(), _REQUEST_SECONDS)
            try:
                result, chunks = await self._reply(line)
                answer = ScriptAnswer(result)
            except TurnoutError as error:
                answer, chunks = ScriptAnswer(None, error.status, error.code, error.message), None
            writer.write(msgspec.json.encode(answer) + b"\n")
            if chunks is not None:
                await _send(chunks, writer)

    async def _reply(self, line: bytes) -> Reply:
        try:
            request = msgspec.json.decode(line, type=ScriptRequest)
        except (msgspec.DecodeError, RecursionError) as error:
            raise Malformed("invalid_request", f"The request is not valid: {error}.") from None
        if (serve := self._lent.get(request.credential)) is None:
            raise Unauthorized(
                "unauthorized", f"The attempt that was given this {ACCESS_VARIABLE} has ended."
            )
        return await serve(request.call)


async def _send(chunks: AsyncIterator[bytes], writer: asyncio.StreamWriter) -> None:
    try:
        async for chunk in chunks:
            writer.write(chunk)
            await writer.drain()
    except TurnoutError as error:
        log.error("A script's download was cut short. %s", error)
