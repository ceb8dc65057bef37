"""Tokens, and signing a browser in and out."""

from litestar import Response, Router, delete, get, post
from litestar.datastructures import Cookie
from litestar.params import FromPath, JSONBody

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit, routes_in
from turnout.api.middleware.gate import cookie_name
from turnout.service.access.sessions import SESSION_SECONDS


@post("/tokens", status_code=200, tags=["tokens"])
async def create_token(request: Call, data: JSONBody[wire.CreateToken]) -> wire.NewToken:
    """Make a token. It is shown only this once."""
    return await request.service.tokens.create(request.user, data)


@get("/tokens", tags=["tokens"])
async def list_tokens(request: Call, limit: Limit = 100, cursor: Cursor = None) -> wire.Page[wire.Token]:
    """The tokens that have not been revoked."""
    return await request.service.tokens.list(request.user, limit, cursor)


@delete("/tokens/{token_id:str}", tags=["tokens"])
async def revoke_token(request: Call, token_id: FromPath[str]) -> None:
    """Every server refuses the token within a second."""
    await request.service.tokens.revoke(request.user, token_id)


@get("/me", tags=["sessions"])
async def get_me(request: Call) -> wire.Token:
    """The token that this request acts as."""
    return request.user


@post("/sign-in-links", status_code=200, tags=["sessions"])
async def create_sign_in_link(request: Call) -> wire.SignInLink:
    """A link that signs one browser in as this token, once, within 15 minutes."""
    return await request.service.sessions.link(request.user)


@post("/session", status_code=200, opt={"public": True}, security=[{}], tags=["sessions"])
async def sign_in(request: Call, data: JSONBody[wire.SignIn]) -> Response[wire.Token]:
    """Exchange a link's secret, or a token, for a session cookie."""
    caller, session = await request.service.sessions.open(data.secret)
    return Response(caller, cookies=[_cookie(request, session, SESSION_SECONDS)])


@delete("/session", tags=["sessions"])
async def sign_out(request: Call) -> Response[None]:
    """End the session of the cookie that was sent."""
    cookie = _cookie(request, "", 0)
    await request.service.sessions.end(request.cookies.get(cookie.key, ""))
    return Response(None, cookies=[cookie])


def _cookie(request: Call, value: str, seconds: int) -> Cookie:
    """Build the session cookie. Behind a proxy, only the Origin tells whether it can be `Secure`."""
    return Cookie(
        cookie_name(request.headers.get("host", "")),
        "/v1",
        value,
        max_age=seconds,
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )


router = Router("/v1", route_handlers=routes_in(globals()))
