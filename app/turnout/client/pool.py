"""Connections that are kept alive, on aiohttp. This also does TLS, proxies and streams."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager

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

    @asynccontextmanager
    async def request(
        self,
        address: Address,
        method: str,
        path: str,
        headers: dict[str, str],
        content: bytes | AsyncIterable[bytes] | None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yield the answer once its headers have come. A connection that breaks raises `OSError`."""
        target = URL(address.url + path, encoded=True)
        try:
            async with self._session.request(
                method, target, headers=headers, data=content, proxy=address.proxy, allow_redirects=False
            ) as response:
                yield response
        except aiohttp.ClientConnectorError as error:
            raise Unsent(error.os_error, error, lasting=isinstance(error, aiohttp.ClientSSLError)) from error
        except aiohttp.ClientError as error:
            raise ConnectionError(str(error) or type(error).__name__) from error
