"""Who may do what. Every role may read, and an admin may do anything. See also `visibility`."""

from typing import TypeAlias

from turnout.errors import Forbidden
from turnout.wire import Role, Token

Caller: TypeAlias = Token


def has(caller: Caller, *roles: Role) -> bool:
    return "admin" in caller.roles or any(role in caller.roles for role in roles)


def require(caller: Caller, action: str, *roles: Role) -> None:
    if not has(caller, *roles):
        needed = " or ".join(dict.fromkeys([*roles, "admin"]))
        raise Forbidden(
            "forbidden",
            f"To {action}, a token needs the role {needed}. This one has {', '.join(caller.roles)}.",
        )


def queues_for(caller: Caller, asked: str | list[str] | None) -> frozenset[str] | None:
    """Return the queues that a request covers, within those of its token. None is every queue."""
    allowed = None if caller.queues is None else frozenset(caller.queues)
    if not asked:
        return allowed
    queues = frozenset([asked] if isinstance(asked, str) else asked)
    if allowed is not None and not queues <= allowed:
        raise Forbidden("forbidden", f"This token is only for the queues {', '.join(sorted(allowed))}.")
    return queues
