"""jsonschema's validators, with a budget, and with our own keywords where its own are slow or inexact."""

import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache, partial
from typing import Any, TypeAlias

import jsonschema
import re2  # type: ignore[import-untyped]
from jsonschema import ValidationError
from jsonschema.protocols import Validator

from turnout import limits
from turnout.definition.wording import suggest
from turnout.values import Json, equality_key

_Errors: TypeAlias = Iterable[ValidationError]
_Keyword: TypeAlias = Callable[[Any, Json, Json, Json], _Errors | None]

# JSON Schema writes a code point as \u00e9 or \u{e9}, and RE2 as \x{e9}.
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}|.)", re.DOTALL)


class PatternError(Exception):
    pass


class OverBudget(Exception):
    pass


@dataclass(slots=True)
class Budget:
    """The work that one validation may still do."""

    keywords: int = 0
    pattern_steps: int = 128 * limits.SUBMITTED_VALUE_BYTES


budget: ContextVar[Budget] = ContextVar("budget")


@lru_cache(maxsize=1_024)
def matcher(pattern: str) -> Callable[[str], bool]:
    search = _compiled(pattern, re2.Options.Encoding.UTF8).search
    return lambda text: search(text.encode()) is not None


def matches(pattern: str, text: str) -> bool:
    """Search the text, charging the budget for RE2's worst case: each state at each character."""
    left = budget.get()
    left.pattern_steps -= len(text) * min(len(text), _places(pattern))
    if left.pattern_steps < 0:
        raise OverBudget
    return matcher(pattern)(text)


@lru_cache(maxsize=1_024)
def _places(pattern: str) -> int:
    """Return an upper bound on how many of the pattern's states can be active at once."""
    if pattern.startswith("^") and "|" not in pattern and sum(map(pattern.count, "*+?{")) <= 1:
        return 1  # as in ^.{1,1000}$
    try:
        # In UTF-8, one class of letters alone is a thousand instructions.
        return int(_compiled(pattern, re2.Options.Encoding.LATIN1).programsize)
    except PatternError:
        return int(_compiled(pattern, re2.Options.Encoding.UTF8).programsize)


def _compiled(pattern: str, encoding: object) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.encoding = encoding
    translated = _ESCAPE.sub(lambda m: rf"\x{{{m[1] or m[2]}}}" if m[1] or m[2] else m[0], pattern)
    try:
        return re2.compile(translated.encode(), options)
    except re2.error as error:
        raise PatternError(error.args[0].decode(errors="replace")) from None


def _pattern(validator: Any, pattern: str, instance: Json, schema: Json) -> _Errors:
    if isinstance(instance, str) and not matches(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Json, instance: Json, schema: Json) -> _Errors:
    if isinstance(instance, dict):
        for pattern, subschema in patterns.items():
            for key in filter(partial(matches, pattern), instance):
                yield from validator.descend(instance[key], subschema, path=key, schema_path=pattern)


def _additional_properties(validator: Any, rest: Json, instance: Json, schema: Json) -> _Errors:
    if not isinstance(instance, dict):
        return
    declared, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
    for key in instance:
        if key in declared or any(matches(pattern, key) for pattern in patterns):
            continue
        if rest is False:
            yield UnexpectedKey(f"Additional properties are not allowed ({key!r} was unexpected)", path=[key])
        else:
            yield from validator.descend(instance[key], rest, path=key)


class UnexpectedKey(ValidationError):
    def hint(self) -> str:
        schema: Json = self.schema
        return suggest(str(self.path[-1]), schema.get("properties", {}))


def _unique_items(validator: Any, unique: bool, instance: Json, schema: Json) -> _Errors:
    if unique and isinstance(instance, list) and len(set(map(equality_key, instance))) < len(instance):
        yield ValidationError(f"{instance!r} has non-unique elements")


def _multiple_of(validator: Any, unit: float, instance: Json, schema: Json) -> _Errors:
    if validator.is_type(instance, "number") and _as_written(instance) % _as_written(unit):
        yield ValidationError(f"{instance!r} is not a multiple of {unit}")


def _as_written(number: float) -> Fraction:
    """Convert a number by its decimal digits: in binary, 19.99 is no multiple of 0.01."""
    return Fraction(repr(number) if isinstance(number, float) else number)


_OWN: dict[str, _Keyword] = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "uniqueItems": _unique_items,
    "multipleOf": _multiple_of,
}


def _counted(keyword: _Keyword) -> _Keyword:
    def counted(validator: Any, value: Json, instance: Json, schema: Json) -> _Errors | None:
        left = budget.get()
        left.keywords -= 1
        if left.keywords < 0:
            raise OverBudget
        return keyword(validator, value, instance, schema)

    return counted


@cache
def bounded(draft: type[Validator]) -> type[Validator]:
    """Extend a draft's validator with the budget. Remove `$schema` first, or jsonschema switches back."""
    keywords = {name: _counted(keyword) for name, keyword in {**draft.VALIDATORS, **_OWN}.items()}
    extended: type[Validator] = jsonschema.validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
    return extended
