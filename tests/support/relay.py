"""A TCP relay in front of a test's server, which loses replies and goes away when told to."""

import asyncio
from contextlib import asynccontextmanager, suppress


class Relay:
    def __init__(self, port):
        self.url = None
        self.away = False
        self.refused = 0
        self.requests = []
        self.lose_reply_to = None
        """Part of a request line. The next such request is served, but its reply is lost."""
        self._port = port
        self._links = {}

    def cut(self):
        for writer in self._links.values():
            writer.transport.abort()

    async def _link(self, from_client, to_client):
        if self.away:
            self.refused += 1
            to_client.close()
            return
        self._links[asyncio.current_task()] = to_client
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        losing = False

        async def forward():
            nonlocal losing
            with suppress(OSError):
                while data := await from_client.read(65536):
                    if b" HTTP/1.1\r\n" in data:
                        self.requests.append(line := data.partition(b" HTTP/1.1")[0].decode())
                        if self.lose_reply_to and self.lose_reply_to in line:
                            losing, self.lose_reply_to = True, None
                    to_server.write(data)
            to_server.close()

        forwarding = asyncio.create_task(forward())
        with suppress(OSError):
            while (data := await from_server.read(65536)) and not losing:
                to_client.write(data)
        to_client.close()
        await forwarding


@asynccontextmanager
async def relay_to(url):
    relay = Relay(int(url.rpartition(":")[2]))
    async with await asyncio.start_server(relay._link, "127.0.0.1", 0) as server:
        relay.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield relay
        finally:
            relay.cut()
            await asyncio.gather(*relay._links)
