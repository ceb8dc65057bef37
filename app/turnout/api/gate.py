"""What every request must pass: its Host, its Origin and its token."""

import ipaddress
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import urlsplit

from litestar.types import ASGIApp, Receive, Scope, Send

from turnout.errors import Forbidden, Unauthorized
from turnout.service.tokens import Tokens
from turnout.values import clean


def gate(app: ASGIApp, tokens: Tokens, allowed_hosts: Collection[str]) -> ASGIApp:
    names = {"localhost", *(name.lower() for name in allowed_hosts)}

    @lru_cache(256)
    def is_ours(host: bytes) -> bool:
        """A page from another site can reach this server only under a name of that site's choosing."""
        try:
            name = urlsplit(b"//" + host).hostname or b""
            return "*" in names or name.decode() in names or bool(ipaddress.ip_address(name.decode()))
        except ValueError:
            return False

    async def check(scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if scope["path"] != "/health":
            host, origin = headers.get(b"host", b""), headers.get(b"origin")
            if not is_ours(host):
                shown = clean(host.decode("latin-1"), 100)
                raise Forbidden(
                    "host_not_allowed",
                    f'This server does not answer as "{shown}". Start it with --allow-host.',
                )
            if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
                raise Forbidden("origin_not_allowed", "Pages from another origin may not call this server.")
        if not scope["route_handler"].opt.get("public"):
            scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
            if scheme.lower() != "bearer" or not token.strip():
                raise Unauthorized("unauthorized", "Send a token as `Authorization: Bearer TOKEN`.")
            scope["user"] = await tokens.authenticate(token.strip())
        await app(scope, receive, send)

    return check
