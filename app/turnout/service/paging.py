"""Lists are read one row past their limit, which shows whether there is another page."""

from collections.abc import Callable
from typing import TypeVar

from turnout.wire import Page

T = TypeVar("T")


def page(items: list[T], limit: int, cursor: Callable[[T], object]) -> Page[T]:
    return Page(items[:limit], str(cursor(items[limit - 1])) if len(items) > limit else None)
