"""Finds the server to call, and the token to call it with."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from turnout.discovery import local_server
from turnout.errors import Forbidden, Malformed, Unauthorized
from turnout.settings import DEFAULT_PORT, Settings
from turnout.settings import LocalRole as LocalRole

DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"


@dataclass(frozen=True)
class Address:
    url: str
    token: str | None = field(repr=False)
    proxy: str | None
    no_token: str
    """Why there is no token, for when the server asks for one."""


def require_owner(settings: Settings) -> None:
    """Refuse a process that runs as an agent."""
    if settings.local_role != "admin":
        raise Forbidden("forbidden", "This runs as an agent, which has only the agent token. Ask a person.")


def local_token(settings: Settings, role: LocalRole) -> str:
    if role == "admin":
        require_owner(settings)
    if role == "admin" and settings.admin_token:
        return settings.admin_token
    file = settings.token_file(role)
    try:
        return file.read_text(errors="replace").strip()
    except OSError as error:
        raise Unauthorized(
            "no_token", f"Cannot read {file}: {error.strerror}. The first `turnout serve` writes it."
        ) from None


def locate(settings: Settings, url: str | None, token: str | None, role: LocalRole) -> Address:
    server = local_server(settings)
    url = (url or settings.url or (server.url if server else DEFAULT_URL)).rstrip("/")
    scheme, host = _split(url)
    local = _is_loopback(host) or (server is not None and url == server.url)

    token = (token or settings.token or "").strip()
    no_token = "The local token file is sent only to a local server."
    if local and not token:
        try:
            token = local_token(settings, settings.local_role if role == "admin" else role)
        except Unauthorized as error:
            no_token = error.message
    if not (token.isascii() and token.isprintable()):
        raise Malformed("invalid_token", "The token has a character that no token has. Copy it again.")

    return Address(url, token or None, None if local else _proxy(scheme, host), no_token)


def _proxy(scheme: str, host: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass  # It is slow to import.

    return None if proxy_bypass(host) else getproxies().get(scheme)


def _split(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
        extras = parts.username or parts.password or parts.query or parts.fragment
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not extras:
            return parts.scheme, parts.hostname
    except ValueError:
        pass
    raise Malformed(
        "invalid_url",
        f"The server's address (TURNOUT_URL) must look like {DEFAULT_URL}, with no password or query.",
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
