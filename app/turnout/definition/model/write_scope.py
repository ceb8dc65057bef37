"""`write_scope`: the paths that a step may change.

The engine matches up to 100,000 paths inside a transaction. A glob library tries each glob on each path,
which then takes minutes, so all the globs become one pattern for RE2.
"""

import re
from collections.abc import Callable, Iterator

import bracex

from turnout.definition.contracts.keywords import PatternError, matcher
from turnout.definition.wording import shorten

_MOST_CHARS = 10_000
_MOST_CHOICES = 200
_TOO_MUCH = (
    f"with their braces written out, the globs are past the limit of {_MOST_CHOICES:,} globs "
    f"or {_MOST_CHARS:,} characters"
)
_TOKEN = re.compile(
    r"(?P<stars>\*+)|(?P<one>\?)|\[(?P<not>[!^]?+)(?P<among>.[^\]]*)\]|\\?(?P<itself>.)", re.S
)


def in_scope(globs: list[str]) -> Callable[[str], bool]:
    """Compile globs into a test of a path. `**` crosses folders, and a folder's name covers all within it."""
    wanted: list[str] = []
    barred: list[str] = []
    for glob in _written_out(globs):
        (barred if glob.startswith("!") else wanted).append(_pattern(glob.removeprefix("!")))
    covered = _any_of(wanted or [".*"])
    if not barred:
        return covered
    taken_out = _any_of(barred)
    return lambda path: covered(path) and not taken_out(path)


def scope_problem(globs: list[str]) -> str | None:
    try:
        in_scope(globs)
    except PatternError as error:
        return shorten(str(error), 200)
    return None


def _written_out(globs: list[str]) -> Iterator[str]:
    chars = choices = 0
    try:
        for glob in globs:
            for choice in bracex.iexpand(glob, keep_escapes=True, limit=_MOST_CHOICES):
                chars, choices = chars + len(choice), choices + 1
                if chars > _MOST_CHARS or choices > _MOST_CHOICES:
                    raise PatternError(_TOO_MUCH)
                yield choice
    except (bracex.ExpansionLimitException, RecursionError):
        raise PatternError(_TOO_MUCH) from None


def _any_of(patterns: list[str]) -> Callable[[str], bool]:
    return matcher(f"(?s)^(?:{'|'.join(patterns)})$")


def _pattern(glob: str) -> str:
    *folders, name = [part for part in glob.split("/") if part not in ("", ".")] or ["**"]
    way = "".join("(?:.*/)?" if part == "**" else f"{_TOKEN.sub(_translate, part)}/" for part in folders)
    if name == "**":
        return f"{way}.*"
    return way + _TOKEN.sub(_translate, name) + ("" if "*" in name else "(?:/.*)?")


def _translate(token: re.Match[str]) -> str:
    if token["stars"] or token["one"]:
        return "[^/]*" if token["stars"] else "[^/]"
    if token["among"]:
        among = "".join(each if each == "-" else _literal(each) for each in token["among"])
        return f"[^/{among}]" if token["not"] else f"[{among}]"
    return _literal(token["itself"])


def _literal(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"
