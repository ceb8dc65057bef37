"""A short way through Litestar for the routes that agents call at every step."""

import msgspec
from litestar.types import ASGIApp, Receive, Scope, Send

from turnout.api.calls import Call

_encode = msgspec.json.Encoder().encode


def direct(app: ASGIApp) -> ASGIApp:
    """For a handler that takes only `data` and text from its path, and answers 200 with a record.

    Its body is checked as it is read, so Litestar's second check and general response building are skipped.
    """

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        request = Call(scope, receive, send)
        if not await request.body():
            await app(scope, receive, send)
            return
        handler = scope["route_handler"].fn
        body = _encode(await handler(request=request, data=await request.json(), **scope["path_params"]))
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": False})

    return call
