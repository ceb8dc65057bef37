"""Browser sessions. Each acts as a token, and ends when that is revoked. Only their hashes are stored."""

import secrets
from datetime import datetime

from turnout import wire
from turnout.errors import Unauthorized
from turnout.service.access.roles import Caller
from turnout.service.access.tokens import Tokens, hash_of
from turnout.service.base import Operations
from turnout.store import queries

LINK_SECONDS = 15 * 60
SESSION_SECONDS = 30 * 86400


class Sessions(Operations):
    _tokens: Tokens

    async def link(self, caller: Caller) -> wire.SignInLink:
        """Make a sign-in link. Its secret is in the fragment, which browsers send to no server or proxy."""
        secret, expires_at = await self._add(caller, LINK_SECONDS, is_link=True)
        return wire.SignInLink(f"/#sign-in={secret}", expires_at)

    async def open(self, secret: str) -> tuple[Caller, str]:
        """Exchange a link's secret, or a token, for the secret of a new session."""
        linked = await queries.use_link(self._store, hash_of(secret))
        try:
            caller = linked or await self._tokens.authenticate(secret)
        except Unauthorized:
            raise Unauthorized(
                "unauthorized",
                "That link or token does not sign anyone in. A link works once, within "
                f"{LINK_SECONDS // 60} minutes, and a token until it is revoked. "
                "`turnout ui` prints a new link.",
            ) from None
        session, _ = await self._add(caller, SESSION_SECONDS, is_link=False)
        return caller, session

    async def authenticate(self, session: str) -> Caller:
        if caller := await queries.find_session(self._store, hash_of(session)):
            return caller
        raise Unauthorized("unauthorized", "The session has ended. Sign in again.")

    async def end(self, session: str) -> None:
        await queries.end_session(self._store, hash_of(session))

    async def _add(self, caller: Caller, seconds: int, *, is_link: bool) -> tuple[str, datetime]:
        secret = secrets.token_urlsafe(32)
        return secret, await queries.add_session(self._store, hash_of(secret), caller.id, is_link, seconds)
