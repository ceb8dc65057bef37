"""Relays in front of Postgres and of the servers, which cut connections and lose chosen messages."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass

COMMIT = b"COMMIT\0"
POST = b"POST /v1/"


@dataclass
class Loss:
    """The next `count` requests with this marker lose their connection: on the way, or once served."""

    marker: bytes
    served: bool
    count: int


class Relay:
    """Each connection goes to any one of `targets` that answers. A target is a coroutine that connects."""

    def __init__(self, *targets):
        self.away = False
        self.loss = None
        self._targets = targets
        self._transports = set()

    def cut(self):
        for transport in self._transports:
            transport.abort()

    async def link(self, from_client, to_client):
        with suppress(asyncio.CancelledError):  # Python 3.11 logs a handler that is cancelled at the end.
            await self._link(from_client, to_client)

    async def _link(self, from_client, to_client):
        if self.away or not (upstream := await self._connect()):
            to_client.close()
            return
        from_server, to_server = upstream
        ends = {to_client.transport, to_server.transport}
        self._transports |= ends
        losing = False

        async def requests():
            nonlocal losing
            with suppress(OSError):
                while (data := await from_client.read(2**16)) and not to_server.is_closing():
                    if (loss := self.loss) and loss.count and loss.marker in data:
                        loss.count -= 1
                        if not loss.served:
                            break
                        losing = True
                    to_server.write(data)
            to_server.close()

        forwarding = asyncio.create_task(requests())
        with suppress(OSError):
            while (data := await from_server.read(2**16)) and not losing and not to_client.is_closing():
                to_client.write(data)
        to_client.close()
        await forwarding
        self._transports -= ends

    async def _connect(self):
        for target in random.sample(self._targets, len(self._targets)):
            with suppress(OSError):
                return await target()
        return None
