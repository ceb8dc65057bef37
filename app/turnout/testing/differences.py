"""Describes how a run's values and path differ from those that a case expects."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import islice

from turnout import values
from turnout.definition.wording import Path, json_path, shorten
from turnout.values import Json

ANY = "<any>"
"""In an expected value, this stands for any value."""
OTHERS = "..."
"""As a key, this lets an object have other keys than those expected."""

_MOST_SHOWN = 10


def differences(expected: Json, found: Json, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if expected == ANY:
        return
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, member in expected.items():
            if key in found:
                yield from differences(member, found[key], (*path, key))
            elif key != OTHERS:
                yield (*path, key), f"expected {brief(member)}, but it is missing"
        for key in () if OTHERS in expected else found:
            if key not in expected:
                yield (*path, key), f"not expected, but it is {brief(found[key])}"
    elif isinstance(expected, list) and isinstance(found, list):
        if len(expected) != len(found):
            yield path, f"expected a list of {len(expected):,}, but it has {len(found):,}: {brief(found)}"
            return
        for at, pair in enumerate(zip(expected, found, strict=True)):
            yield from differences(*pair, (*path, at))
    elif not values.equal(expected, found):
        yield path, _unequal(expected, found)


def first_differences(expected: Json, found: Json, what: str) -> Iterator[tuple[Path, str]]:
    """Yield the first ten differences, each as a sentence about `what`, and then a count of the rest."""
    every = differences(expected, found)
    for path, message in islice(every, _MOST_SHOWN):
        yield path, f"{what} differs at {json_path(path)}: {message}"
    if more := sum(1 for _ in every):
        yield (), f"{what} differs in {more:,} more places."


def line_diff(expected: list[str], found: list[str]) -> str:
    """Diff 200 lines from just before the first difference, as a long run's whole diff would be slow."""
    start = max(_in_common(expected, found) - 3, 0)
    lines = difflib.unified_diff(expected[start : start + 200], found[start : start + 200], lineterm="")
    shown = [shorten(line, 200) for line in islice(lines, 2, 32) if not line.startswith("@@")]
    return "\n".join(
        ["(- expected, + found)", *(["  ..."] if start else []), *(f"{one[0]} {one[1:]}" for one in shown)]
    )


def brief(value: Json) -> str:
    return shorten(values.dumps(value), 200)


def _in_common(one: Sequence[str], other: Sequence[str]) -> int:
    unequal = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _unequal(expected: Json, found: Json) -> str:
    both_text = isinstance(expected, str) and isinstance(found, str)
    if both_text and "\n" in (expected + found).strip() and expected.splitlines() != found.splitlines():
        return line_diff(expected.splitlines(), found.splitlines())
    if both_text and len(expected) > 200:
        start = max(_in_common(expected, found) - 40, 0)
        cut = (brief(text[start : start + 120]) for text in (expected, found))
        return "from character {:,}, expected {}, but it is {}".format(start + 1, *cut)
    return f"expected {brief(expected)}, but it is {brief(found)}"
