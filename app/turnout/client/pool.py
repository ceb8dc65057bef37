"""Connections that are kept alive, on aiohttp. This also does TLS, proxies and streams."""

from collections.abc import AsyncIterable, AsyncIterator
from typing import Any, Self

import aiohttp
from yarl import URL

from turnout.client.address import Address
from turnout.client.connections import CONNECT_SECONDS, READ_SECONDS, Unsent


class Pool:
    def __init__(self) -> None:
        # No cap on connections: long polls would use it up and hold back renewals.
        # Idle ones close before the server's five seconds, so that no request meets a closing one.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=READ_SECONDS),
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self,
        address: Address,
        method: str,
        path: str,
        headers: dict[str, str],
        content: bytes | AsyncIterable[bytes] | None,
    ) -> "Response":
        target = URL(address.url + path, encoded=True)
        try:
            response = await self._session.request(
                method, target, headers=headers, data=content, proxy=address.proxy, allow_redirects=False
            )
        except aiohttp.ClientConnectorError as error:
            raise Unsent(error.os_error, error, lasting=isinstance(error, aiohttp.ClientSSLError)) from error
        except aiohttp.ClientError as error:
            raise _broken(error) from error
        return Response(response)


class Response:
    """An answer whose headers have come. Its body is read inside `async with`."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self.status = response.status

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        await self._response.__aexit__(kind, error, traceback)
        if isinstance(error, aiohttp.ClientError):
            raise _broken(error) from error

    async def read(self) -> bytes:
        return await self._response.read()

    async def read_line(self, most: int) -> bytes:
        return await self._response.content.readline(max_line_length=most)

    def pieces(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()


def _broken(error: aiohttp.ClientError) -> OSError:
    return ConnectionError(str(error) or type(error).__name__)
