"""Memory for scripts, which have no token and may run where no server does.

The worker answers on a loopback port of its own. A credential is good for memory alone, and for one attempt.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from typing import TypeAlias

import msgspec

from turnout import limits
from turnout.errors import Malformed, TurnoutError, Unauthorized
from turnout.wire.memory import MEMORY_VARIABLE, MemoryCall, ScriptAnswer, ScriptRequest

Use: TypeAlias = Callable[[MemoryCall], Awaitable[object]]

_HOST = "127.0.0.1"
_REQUEST_SECONDS = 30


class ScriptMemory:
    def __init__(self) -> None:
        self._lent: dict[str, Use] = {}
        self._server: asyncio.Server | None = None
        self._opening = asyncio.Lock()

    @asynccontextmanager
    async def lend(self, use: Use) -> AsyncIterator[dict[str, str]]:
        """A script's environment. The port opens with the worker's first script."""
        async with self._opening:
            if self._server is None:
                most = 2 * limits.SUBMITTED_VALUE_BYTES
                self._server = await asyncio.start_server(self._serve, _HOST, 0, limit=most)
        credential, port = secrets.token_hex(24), self._server.sockets[0].getsockname()[1]
        self._lent[credential] = use
        try:
            yield {MEMORY_VARIABLE: f"{credential}@{_HOST}:{port}"}
        finally:
            del self._lent[credential]

    def close(self) -> None:
        if self._server is not None:
            self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # readline raises ValueError past its limit.
        with closing(writer), suppress(OSError, ValueError):
            line = await asyncio.wait_for(reader.readline(), _REQUEST_SECONDS)
            try:
                answer = ScriptAnswer(await self._answer(line))
            except TurnoutError as error:
                answer = ScriptAnswer(None, error.status, error.code, error.message)
            writer.write(msgspec.json.encode(answer))
            await writer.drain()

    async def _answer(self, line: bytes) -> object:
        try:
            request = msgspec.json.decode(line, type=ScriptRequest)
        except (msgspec.DecodeError, RecursionError) as error:
            raise Malformed("invalid_request", f"The request is not valid: {error}.") from None
        if (use := self._lent.get(request.credential)) is None:
            raise Unauthorized(
                "unauthorized", f"The attempt that was given this {MEMORY_VARIABLE} has ended."
            )
        return await use(request.call)
