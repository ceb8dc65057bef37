"""/v1/tokens"""

from litestar import Router, delete, get, post
from litestar.params import FromPath, JSONBody

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit


@post(status_code=200)
async def create_token(request: Call, data: JSONBody[wire.CreateToken]) -> wire.NewToken:
    """Make a token. It is shown only this once."""
    return await request.service.tokens.create(request.user, data)


@get()
async def list_tokens(request: Call, limit: Limit = 100, cursor: Cursor = None) -> wire.Page[wire.Token]:
    """The tokens that have not been revoked."""
    return await request.service.tokens.list(request.user, limit, cursor)


@delete("/{token_id:str}")
async def revoke_token(request: Call, token_id: FromPath[str]) -> None:
    """Every server refuses the token within a second."""
    await request.service.tokens.revoke(request.user, token_id)


router = Router("/v1/tokens", tags=["tokens"], route_handlers=[create_token, list_tokens, revoke_token])
