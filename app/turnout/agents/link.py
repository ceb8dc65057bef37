"""The agent's connection to the server, which waits out outages."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from turnout.client import AsyncClient
from turnout.client.transport import Backoff
from turnout.errors import Unavailable

T = TypeVar("T")

log = logging.getLogger("turnout.agent")


class Link:
    """Retries calls through an outage, and gives up only while `draining`. Its client must not retry too."""

    def __init__(self, client: AsyncClient) -> None:
        self.client = client
        self.draining = False
        self._connected = asyncio.Event()
        self._connected.set()

    async def patiently(self, call: Callable[[], Awaitable[T]], grace: float) -> T:
        """Repeat the call while the server is away. A drain gives up on one that is `grace` seconds old."""
        clock = asyncio.get_running_loop().time
        backoff, began = Backoff(math.inf), clock()
        while True:
            try:
                answer = await call()
            except Unavailable as error:
                if self.draining and clock() - began >= grace:
                    raise
                if self._connected.is_set():
                    log.warning("%s Waiting for it.", error)
                    self._connected.clear()
                # The first call to get through wakes the others: a temporary server may not stay for long.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._connected.wait(), backoff.next_pause())
            else:
                if not self._connected.is_set():
                    log.info("Connected to %s.", self.client.url)
                    self._connected.set()
                return answer
