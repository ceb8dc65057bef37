"""A refusal that comes when its answer has begun, such as a download's damage or a stream's outage."""

import logging

from litestar.exceptions import LitestarException
from litestar.types import ASGIApp, Receive, Scope, Send

from turnout.errors import TurnoutError

log = logging.getLogger(__name__)


def cut_short(app: ASGIApp) -> ASGIApp:
    """It is logged as one line. The answer is left unfinished, so the server closes the connection."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except LitestarException as late:
            # Litestar sends a stream from a task group.
            cause = late.__cause__
            match cause.exceptions if isinstance(cause, ExceptionGroup) else None:
                case [TurnoutError() as refusal]:
                    log.warning("The answer to %r was cut short: %s", scope["path"], refusal.message)
                case _:
                    raise

    return call
