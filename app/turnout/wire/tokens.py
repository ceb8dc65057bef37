"""Tokens and sessions."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from turnout.wire.basics import Name, Request, Role


class CreateToken(Request, frozen=True):
    owner: Name
    roles: Annotated[list[Role], Meta(min_length=1)]
    queues: Annotated[list[Name], Meta(min_length=1)] | None = None


class Token(Struct):
    id: str
    owner: str
    roles: list[Role]
    queues: list[str] | None
    created_at: datetime


class NewToken(Token):
    token: str


class SignIn(Request, frozen=True):
    """`secret` is a token, or what follows `#sign-in=` in a link."""

    secret: Annotated[str, Meta(min_length=1, max_length=10_000)]


class SignInLink(Struct):
    """The server gives `url` relative to its own address, and the client makes it whole."""

    url: str
    expires_at: datetime
