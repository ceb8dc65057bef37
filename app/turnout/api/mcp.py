"""/mcp. The SDK is slow to import, so it loads at the first request and other servers never pay for it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from litestar import Litestar, asgi
from litestar.types import Receive, Scope, Send

from turnout.service.core import Service


class _LazyEndpoint:
    def __init__(self) -> None:
        self.wanted = asyncio.Event()
        self.loaded: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    async def keep(self, service: Service) -> None:
        """Load and run the endpoint. One task does both, as it alone may leave the SDK's task group."""
        await self.wanted.wait()
        try:
            module = await asyncio.to_thread(import_module, "turnout.mcp.endpoint")
            endpoint = module.create_endpoint(service)
        except Exception as error:
            self.loaded.set_exception(error)
            return
        async with endpoint.run():
            self.loaded.set_result(endpoint)
            await asyncio.Future()


@asynccontextmanager
async def lifespan(app: Litestar) -> AsyncIterator[None]:
    app.state.mcp = lazy = _LazyEndpoint()
    keeping = asyncio.create_task(lazy.keep(app.state.service))
    try:
        yield
    finally:
        keeping.cancel()
        await asyncio.wait([keeping])


@asgi("/mcp", copy_scope=True)
async def handle(scope: Scope, receive: Receive, send: Send) -> None:
    lazy: _LazyEndpoint = Litestar.from_scope(scope).state.mcp
    lazy.wanted.set()
    endpoint = await asyncio.shield(lazy.loaded)
    await endpoint.handle_request(scope, receive, send)
