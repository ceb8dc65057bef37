"""Validate a value against a schema."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice

import jsonschema_rs
import referencing
from jsonschema import Draft4Validator, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator

from turnout import values
from turnout.definition.contracts import keywords
from turnout.definition.contracts.outline import STORES, Outline
from turnout.definition.wording import json_path, shorten, show
from turnout.errors import Problem
from turnout.values import Json

MOST_PROBLEMS = 20
_MOST_KEYWORDS = 2_000_000
_FAST_EXPANSION = 10_000
_TOO_MUCH_WORK = Problem("The value takes more work to check against this schema than the limit allows.")

# jsonschema says only "too long" or "too short".
_BOUNDS = {
    f"{end}{counted}": f"{word}: at {how} {{}}"
    for end, how in (("min", "least"), ("max", "most"))
    for counted, word in (("Length", "characters"), ("Items", "items"), ("Properties", "keys"))
}

# Keywords that both libraries read alike. Any other sends every value to jsonschema.
_AGREED = frozenset(
    """type enum const required properties additionalProperties propertyNames minProperties maxProperties
    dependentRequired dependentSchemas items prefixItems contains minItems maxItems uniqueItems minLength
    maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum allOf anyOf oneOf not if
    $ref""".split()  # noqa: SIM905
)
_INERT = frozenset(
    ("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment")
) | {*STORES, "then", "else", "discriminator"}


class Contract:
    """A schema without `schema_faults`, compiled when it is first used.

    jsonschema decides every refusal. jsonschema-rs only accepts valid values sooner.
    """

    def __init__(self, schema: Json) -> None:
        self.schema = schema

    def problems(self, data: Json) -> list[Problem]:
        token = keywords.budget.set(spent := keywords.Budget())
        try:
            accepted = self._accepts_quickly(data)
            # The fast library takes OverBudget for a mismatch, which under "not" accepts the value.
            if spent.pattern_steps < 0:
                return [_TOO_MUCH_WORK]
            if accepted:
                return []
            allowed = min(100_000 + 20 * len(values.dumps(data)), _MOST_KEYWORDS)
            keywords.budget.set(keywords.Budget(allowed))
            return self._refusals(data)
        finally:
            keywords.budget.reset(token)

    def _refusals(self, data: Json) -> list[Problem]:
        found: list[Problem] = []
        try:
            for error in islice(self._authority.iter_errors(data), MOST_PROBLEMS):
                cause = best_match([error])
                found.append(Problem(explain(cause), shorten(json_path(cause.absolute_path), 1_000)))
        except keywords.OverBudget:
            return found or [_TOO_MUCH_WORK]
        except RecursionError:
            return found or [Problem("The value is nested too deeply to check against this schema.")]
        return found

    @cached_property
    def _outline(self) -> Outline:
        outline = Outline(self.schema)
        for part in outline.parts:
            part.schema.pop("$schema", None)
        return outline

    @cached_property
    def _authority(self) -> Validator:
        return keywords.bounded(self._outline.draft)(self._outline.schema, registry=referencing.Registry())

    @cached_property
    def _accepts_quickly(self) -> Callable[[Json], bool]:
        outline = self._outline
        if not _both_agree(outline):
            return lambda data: False
        try:
            fast = getattr(jsonschema_rs, outline.draft.__name__)(
                outline.schema, validate_formats=False, offline=True, keywords={"pattern": _Pattern}
            )
        except (ValueError, jsonschema_rs.ReferencingError):
            return lambda data: False
        is_valid: Callable[[Json], bool] = fast.is_valid
        return is_valid


def explain(error: ValidationError) -> str:
    """Shorten jsonschema's message, and add why each alternative of an anyOf or a oneOf does not fit."""
    if isinstance(error, keywords.UnexpectedKey) and (hint := error.hint()):
        return f"{_brief(error)}.{hint}"
    reasons = dict.fromkeys(map(_brief, (error.context or [])[:3]))
    return _brief(error) + (f": {'; '.join(reasons)}" if reasons else "")


def _brief(error: ValidationError) -> str:
    """Return the error's message, with the value as short JSON and not as its whole `repr`."""
    message, written = error.message, repr(error.instance)
    if message.startswith(written):
        message = show(error.instance) + message[len(written) :]
    if bound := _BOUNDS.get(str(error.validator)):
        message += f" ({bound.format(error.validator_value)})"
    return shorten(message, 200)


def _both_agree(outline: Outline) -> bool:
    # The fast library has no budget, and a schema that refers to itself can take exponential time.
    expansion = outline.expansion(with_members=True)
    if not isinstance(expansion, int) or expansion > _FAST_EXPANSION or outline.draft is Draft4Validator:
        return False
    known = _INERT | (_AGREED & outline.draft.VALIDATORS.keys())
    return all(
        keyword in known or keyword.startswith("x-") or (keyword == "$id" and not part.path)
        for part in outline.parts
        for keyword in part.schema
    ) and not any(_has_inexact_number(part.schema) for part in outline.parts)


def _has_inexact_number(schema: dict[str, Json]) -> bool:
    """Whether the schema compares with a number past 2**53, where the two libraries disagree on floats."""

    def inexact(value: Json) -> bool:
        if isinstance(value, dict | list):
            return any(map(inexact, value.values() if isinstance(value, dict) else value))
        return isinstance(value, int | float) and abs(value) >= 2**53

    compared = ("enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    return any(inexact(schema.get(keyword)) for keyword in compared)


class _Pattern:
    """The `pattern` keyword for jsonschema-rs, whose own dialect differs. It runs on RE2, like ours."""

    def __init__(self, parent_schema: Json, value: str, schema_path: Json) -> None:
        self._pattern = value

    def validate(self, instance: Json) -> None:
        if isinstance(instance, str) and not keywords.matches(self._pattern, instance):
            raise ValueError("no match")
