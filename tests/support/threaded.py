"""A server on a thread of the test's own process, which saves a blocking test a second of imports."""

import asyncio
import logging
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from io import StringIO
from unittest.mock import patch

from turnout.service.core import open_service

_spare_apps = []  # Building one takes longer than the rest of a server's start.


@contextmanager
def threaded_server(settings):
    """Gives its URL. As with a server's process, a traceback in the log fails the test."""
    from turnout.api.app import create_app
    from turnout.api.server import listen, serving, url_of

    app = _spare_apps.pop() if _spare_apps else create_app()
    ready, stop = Future(), Future()

    async def serve():
        async with open_service(settings.database_url) as service, serving(service, listening):
            await service.tokens.bootstrap(settings)
            ready.set_result(None)
            await asyncio.wrap_future(stop)

    with _no_tracebacks(), listen("127.0.0.1", 0) as listening, ThreadPoolExecutor(1) as thread:
        try:
            with patch("turnout.api.server.create_app", return_value=app):
                served = thread.submit(asyncio.run, serve())
                next(as_completed([ready, served])).result()
            yield url_of(listening)
        finally:
            stop.set_result(None)
        served.result()
    _spare_apps.append(app)


@contextmanager
def _no_tracebacks():
    handler = logging.StreamHandler(log := StringIO())
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
    assert "Traceback" not in log.getvalue(), log.getvalue()
