"""Formatting for error messages: short values, JSON paths and spelling suggestions."""

import difflib
import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeAlias

from turnout.values import Json, clean

Path: TypeAlias = tuple[str | int, ...]

_TYPE_NAMES = {
    str: "text",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


def type_name(kind: type) -> str:
    return _TYPE_NAMES.get(kind, kind.__name__)


def shorten(text: str, most: int = 80) -> str:
    """Make text safe to store and short enough to read, by cutting out its middle."""
    return clean(text if len(text) <= most else f"{text[: most // 2]}...{text[-(most // 2) :]}", most + 3)


def show(value: Json) -> str:
    """Format a scalar as short JSON, and a list or an object as the name of its type."""
    if not isinstance(value, str | int | float | None):
        return type_name(type(value))
    return json.dumps(shorten(value) if isinstance(value, str) else value, ensure_ascii=False)[:200]


def listing(values: Iterable[Json], most: int = 16) -> str:
    shown = [show(value) for value in islice(values, most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "..."])


def path_step(key: str | int) -> str:
    return f".{key}" if isinstance(key, str) and key.isidentifier() and len(key) <= 80 else f"[{show(key)}]"


def json_path(path: Sequence[str | int]) -> str:
    return "$" + "".join(map(path_step, path))


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower = {choice[:100].lower(): choice for choice in islice(choices, 1_000)}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Return a sentence to append to an error: the nearest spelling, or `otherwise` and the choices."""
    known = list(islice(choices, 1_000))
    if (match := closest(word, known)) is not None:
        return f" Did you mean {show(match)}?"
    return f" {otherwise} {listing(known)}." if otherwise and known else ""
