"""Pages, and their cursors as callers send them back."""

import re
from collections.abc import Callable
from typing import TypeVar

from turnout.errors import Invalid
from turnout.service import ids
from turnout.wire import Page

T = TypeVar("T")


def page(items: list[T], limit: int, cursor: Callable[[T], object]) -> Page[T]:
    """Lists are read one row past their limit, which shows whether there is another page."""
    return Page(items[:limit], str(cursor(items[limit - 1])) if len(items) > limit else None)


def bad_cursor() -> Invalid:
    return Invalid("invalid_cursor", "The cursor is not one that this list gave as next_cursor.")


def number_cursor(cursor: str | None, default: int) -> int:
    if cursor is None:
        return default
    if not re.fullmatch(r"[0-9]{1,9}", cursor):
        raise bad_cursor()
    return int(cursor)


def serial_cursor(cursor: str | None) -> int | None:
    """For a column of 64 bits, where `number_cursor` is for one of 32."""
    if cursor is None:
        return None
    if not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise bad_cursor()
    return int(cursor)


def uuid_cursor(cursor: str | None) -> str | None:
    if cursor is not None and not ids.is_uuid(cursor):
        raise bad_cursor()
    return cursor
