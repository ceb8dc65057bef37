"""Interlock's data paths, as expressions and as the cases of a condition."""

import re

from turnout.importers.templates import Code, failure, member, source, template
from turnout.values import Json

_REFUSED = frozenset(("__proto__", "prototype", "constructor"))


def lookup(owner: str, path: str) -> str:
    """An expression for the value at a path, which fails if the path is missing."""
    keys = _keys(path)
    if _REFUSED.intersection(keys):
        return failure(f"The path {path} is not allowed.")
    for at, key in enumerate(keys):
        # Only as the last key can `length` count a list: a number has no keys.
        if key == "length" and at == len(keys) - 1:
            return f"({owner} | length if {owner} is list else {owner}.length)"
        owner = member(owner, key)
    return owner


def test(path: str, equals: Json) -> dict[str, Json]:
    """A condition's case, without its route: `path` where that means the same here, and else `when`."""
    keys = _keys(path)
    if all(map(_is_plain, keys)):
        return {"path": ".".join(keys), "equals": equals}
    return {"when": template(Code(f"{lookup('input', path)} == {source(equals)}"))}


def _keys(path: str) -> list[str]:
    return [] if path in ("", "$") else path.removeprefix("$.").split(".")


def _is_plain(key: str) -> bool:
    if key.isdecimal():
        return re.fullmatch("0|[1-9][0-9]*", key) is not None
    return key not in ("", "length", *_REFUSED) and "{{" not in key
