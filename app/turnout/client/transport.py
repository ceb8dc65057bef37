"""HTTP: bounded retries, and problem documents raised as their errors."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from turnout import errors, limits, values
from turnout.client import single_use
from turnout.client.address import Address
from turnout.client.connections import Unsent
from turnout.errors import Invalid, NotFound, TurnoutError, Unauthorized, Unavailable
from turnout.wire import ProblemDocument

if TYPE_CHECKING:
    from aiohttp import ClientResponse

    from turnout.client.pool import Pool

T = TypeVar("T")
Query = Mapping[str, str | float | list[str] | None]

_REFUSALS = {
    kind.status: kind for kind in TurnoutError.__subclasses__() if kind.__module__ == errors.__name__
}
_LONGEST_PAUSE_SECONDS = 2
_decoder: Callable[[type], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)


class Backoff:
    """Growing pauses between tries, for `seconds` from the first failure."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._pause = 0.025
        self._deadline: float | None = None

    async def pause(self) -> bool:
        """Wait before the next try. False when the time is used up."""
        now = time.monotonic()
        self._deadline = self._deadline or now + self._seconds
        if now >= self._deadline:
            return False
        await asyncio.sleep(min(self.next_pause(), self._deadline - now))
        return True

    def next_pause(self) -> float:
        self._pause = min(self._pause * 2, _LONGEST_PAUSE_SECONDS)
        return self._pause * random.uniform(0.5, 1)


class Transport:
    def __init__(self, locate: Callable[[], Address], retry_for: float, keep_alive: bool) -> None:
        self._locate = locate
        self._keep_alive = keep_alive
        self._pool: Pool | None = None
        self.address = locate()
        if keep_alive:
            import_module("turnout.client.pool")  # Now, so that it does not count against a call's timeout.
        self.retry_for = retry_for

    async def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            await pool.close()

    async def call(
        self,
        method: str,
        path: str,
        answer: type[T],
        body: msgspec.Struct | bytes | None = None,
        query: Query | None = None,
        *,
        repeatable: bool = True,
    ) -> T:
        """Send a request. One that is not `repeatable` is sent again only if it never left."""
        content = _encode(body) if isinstance(body, msgspec.Struct) else body
        headers = {"Content-Type": "application/yaml" if isinstance(body, bytes) else "application/json"}
        backoff = Backoff(self.retry_for)
        while True:
            try:
                return self.decode(
                    await self._exchange(method, path, query, headers, content) or b"null", answer
                )
            except (Unavailable, OSError) as error:
                unsent = isinstance(error, Unsent)
                await self._recover(error, backoff if repeatable or unsent else Backoff(0))

    async def stream(self, path: str, last_id: Callable[[], int]) -> AsyncGenerator[bytes, None]:
        """Yield the data of each server-sent event until the stream closes, reconnecting if it breaks."""
        backoff = Backoff(self.retry_for)
        while True:
            headers = {"Accept": "text/event-stream", "Last-Event-ID": str(last_id())}
            try:
                async with self._open("GET", path, None, headers, None) as response:
                    data: list[bytes] = []
                    while line := await response.content.readline(max_line_length=limits.BUILT_VALUE_BYTES):
                        backoff = Backoff(self.retry_for)
                        if line.startswith(b"data:"):
                            data.append(line[5:])
                        elif data and line.isspace():
                            yield b"".join(data)
                            data = []
                    return
            except (Unavailable, OSError) as error:
                await self._recover(error, backoff)

    async def download(self, path: str) -> AsyncGenerator[bytes, None]:
        """Yield an answer piece by piece. The request is repeated only if no piece has come yet."""
        backoff = Backoff(self.retry_for)
        while True:
            try:
                async with self._open("GET", path, None, {}, None) as response:
                    async for piece in response.content.iter_any():
                        backoff = Backoff(0)
                        yield piece
                    return
            except (Unavailable, OSError) as error:
                await self._recover(error, backoff)

    async def upload(
        self,
        path: str,
        answer: type[T],
        pieces: Callable[[], AsyncIterable[bytes]],
        query: Query,
        headers: dict[str, str],
    ) -> T:
        """Stream a request that is safe to repeat. By POST, as aiohttp would resend half a PUT's body."""
        backoff = Backoff(self.retry_for)
        while True:
            try:
                async with self._open("POST", path, query, headers, pieces()) as response:
                    return self.decode(await response.read(), answer)
            except (Unavailable, OSError) as error:
                await self._recover(error, backoff)

    def decode(self, content: bytes, answer: type[T]) -> T:
        try:
            decoded: T = _decoder(answer).decode(content)
        except msgspec.DecodeError as error:
            message = f"{self.address.url} did not answer as this version of Turnout does: {error}."
            raise TurnoutError("incompatible_server", message) from None
        return decoded

    async def _exchange(
        self, method: str, path: str, query: Query | None, headers: dict[str, str], content: bytes | None
    ) -> bytes:
        """Send a request once, and return the whole of its answer."""
        if self._keep_alive or not single_use.can_send(self.address):
            async with self._open(method, path, query, headers, content) as response:
                return await response.read()
        address, path, headers = self._addressed(path, query, headers)
        status, body = await single_use.send(address, method, path, headers, content)
        if status >= 300:
            raise _refusal(address, status, body)
        return body

    @asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: dict[str, str],
        content: bytes | AsyncIterable[bytes] | None,
    ) -> AsyncIterator["ClientResponse"]:
        address, path, headers = self._addressed(path, query, headers)
        async with self._pooled().request(address, method, path, headers, content) as response:
            if response.status >= 300:
                raise _refusal(address, response.status, await response.read())
            yield response

    def _addressed(
        self, path: str, query: Query | None, headers: dict[str, str]
    ) -> tuple[Address, str, dict[str, str]]:
        if self.address.token is None:
            self.address = self._locate()  # A first start may have written the token file by now.
        address = self.address
        if address.token:
            headers = {**headers, "Authorization": f"Bearer {address.token}"}
        if query and (given := {name: value for name, value in query.items() if value not in (None, [])}):
            path += "?" + urlencode(given, doseq=True, errors="replace")
        return address, path, headers

    def _pooled(self) -> "Pool":
        if self._pool is None:
            from turnout.client.pool import Pool  # aiohttp is slow to import.

            self._pool = Pool()
        return self._pool

    async def _recover(self, error: Exception, backoff: Backoff) -> None:
        url = self.address.url
        patient = not (isinstance(error, Unsent) and error.lasting) and await backoff.pause()
        self.address = self._locate()  # A local server may come back on another port.
        if patient:
            return
        if isinstance(error, Unavailable):
            raise error
        if isinstance(error, Unsent):
            advice = "Start one with `turnout serve`, or set TURNOUT_URL."
            raise Unavailable(
                "server_unreachable", f"No server answers at {url} ({error}). {advice}"
            ) from None
        cause = str(error) or type(error).__name__
        raise Unavailable(
            "reply_lost", f"The connection to {url} broke before the reply came: {cause}."
        ) from None


def segment(name: str) -> str:
    """Quote a caller's id or name as one part of a URL's path, refusing any that would leave that part."""
    if "/" in name or not name.strip(". "):
        raise NotFound("not_found", f"{name!r} is not an id or a name.")
    return quote(name, safe="", errors="replace")


def _encode(body: msgspec.Struct) -> bytes:
    try:
        content = msgspec.json.encode(body)
    except (TypeError, ValueError) as error:
        raise Invalid("invalid_json", f"The request cannot be written as JSON: {error}.") from None
    if len(content) > limits.REQUEST_BYTES:
        raise values.refuse_size("The request", limits.REQUEST_BYTES)
    return content


def _refusal(address: Address, status: int, content: bytes) -> TurnoutError:
    if status == Unauthorized.status and address.token is None:
        return Unauthorized("no_token", f"{address.url} needs a token: set TURNOUT_TOKEN. {address.no_token}")
    kind = Unavailable if status in (408, 502, 504) else _REFUSALS.get(status, TurnoutError)
    try:
        problem = msgspec.json.decode(content, type=ProblemDocument)
    except msgspec.DecodeError:
        return kind("unexpected_answer", f"{address.url} answered HTTP {status}, and not as Turnout does.")
    return kind(problem.code, problem.detail, problem.errors)
