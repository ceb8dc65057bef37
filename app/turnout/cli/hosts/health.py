"""A worker's `/health` and `/ready`, which answer as a server's do."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib.metadata import version

import msgspec
from aiohttp import web

from turnout import wire
from turnout.api.problems import MEDIA_TYPE
from turnout.api.server import url_of
from turnout.errors import Unavailable
from turnout.service.monitoring.readiness import Readiness
from turnout.worker.pool.pool import Pool

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving_health(readiness: Readiness, pool: Pool, listening: socket.socket) -> AsyncIterator[None]:
    alive = msgspec.to_builtins(wire.Health("ok", version("turnout")))

    async def health(_: web.Request) -> web.Response:
        return web.json_response(alive)

    async def ready(_: web.Request) -> web.Response:
        try:
            await readiness.require()
            if pool.trouble is not None:
                raise Unavailable("not_ready", "No process for tasks can start. The log says why.")
        except Unavailable as error:
            title = HTTPStatus(error.status).phrase
            problem = wire.ProblemDocument("about:blank", title, error.status, error.message, error.code, [])
            return web.Response(
                body=msgspec.json.encode(problem), status=error.status, content_type=MEDIA_TYPE
            )
        return web.json_response({"status": "ready"})

    app = web.Application()
    app.add_routes([web.get("/health", health), web.get("/ready", ready)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.SockSite(runner, listening).start()
        log.info("This worker's /health and /ready are at %s.", url_of(listening))
        yield
    finally:
        await runner.cleanup()
