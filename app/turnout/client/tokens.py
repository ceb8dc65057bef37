"""The calls of `AsyncClient` for access tokens and sign-in links."""

from collections.abc import AsyncGenerator
from types import NoneType

from turnout import wire
from turnout.client.calls import Calls
from turnout.client.transport import segment
from turnout.wire import Page


class Tokens(Calls):
    async def create_token(
        self, owner: str, roles: list[wire.Role], *, queues: list[str] | None = None
    ) -> wire.NewToken:
        """Make a token. Its secret is in this answer only."""
        request = wire.CreateToken(owner, roles, queues)
        return await self._http.call("POST", "/v1/tokens", wire.NewToken, request, repeatable=False)

    def tokens(self) -> AsyncGenerator[wire.Token, None]:
        return self._items("/v1/tokens", Page[wire.Token], {})

    async def revoke_token(self, token_id: str) -> None:
        await self._http.call("DELETE", f"/v1/tokens/{segment(token_id)}", NoneType, repeatable=False)

    async def sign_in_link(self) -> wire.SignInLink:
        """A link that signs one browser in to the web UI as this client's token."""
        link = await self._http.call("POST", "/v1/sign-in-links", wire.SignInLink)
        return wire.SignInLink(self._http.address.url + link.url, link.expires_at)
