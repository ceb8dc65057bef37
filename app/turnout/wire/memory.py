"""Small JSON documents that outlast runs."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from turnout.errors import Invalid
from turnout.wire.basics import Name, Request

Revision = Annotated[int, Meta(ge=0, le=10**18)]
MemoryAction = Literal["get", "set", "delete", "list"]
_NAME_CHARS = 200
_is_part = re.compile(r"(?!\.+$)[\w.:@-]+").fullmatch


class MemoryDocument(Struct):
    """One that does not exist has the value null and the revision 0. `updated_by` is an owner or a step."""

    scope: str
    key: str
    value: Any
    revision: int
    updated_by: str | None
    updated_at: datetime | None


class MemoryScope(Struct):
    """`size` is that of all its documents, in bytes."""

    scope: str
    documents: int
    size: int


class WriteMemory(Request, frozen=True):
    """With `revision`, only if the document is still at it. A repeat with the same `write_id` is harmless."""

    value: Any
    revision: Revision | None = None
    write_id: Name | None = None


class MemoryReceipt(Struct):
    """The revision that a write gave its document."""

    revision: int


class MemoryCall(Request, frozen=True, tag=True):
    """What a task or a script asks of its worker."""

    action: MemoryAction
    scope: str
    key: str = ""
    value: Any = None
    revision: Revision | None = None


def checked_scope(scope: str) -> str:
    if len(scope) > _NAME_CHARS or not _is_part(scope):
        raise _bad_name(scope, "scope", ", but not only dots")
    return scope


def checked_key(key: str) -> str:
    if len(key) > _NAME_CHARS or not all(map(_is_part, key.split("/"))):
        raise _bad_name(key, "key", ", in parts joined by /. No part may be empty or only dots")
    return key


def _bad_name(name: str, what: str, more: str) -> Invalid:
    return Invalid(
        "invalid_request",
        f"{name[:_NAME_CHARS]!r} cannot be a {what}. "
        f"Use up to {_NAME_CHARS} letters, digits and _-.:@{more}.",
    )
