"""Check that a schema is valid, self-contained and affordable, before it is published."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice

import jsonschema_rs
import referencing
from jsonschema import ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator

from turnout.definition.contracts.contract import MOST_PROBLEMS, explain
from turnout.definition.contracts.keywords import PatternError, matcher
from turnout.definition.contracts.outline import DEFAULT_DRAFT, STORES, Outline, Part, draft_of
from turnout.definition.wording import Path, shorten, show, suggest
from turnout.values import Json

_MOST_EXPANSION = 10_000
_LONGEST_CACHED = 10_000

Fault = tuple[Path, str]


def schema_faults(schema: Json) -> tuple[Fault, ...]:
    """Return the schema's faults, each as a path within it and a message."""
    text = json.dumps(schema)
    return _cached_faults(text) if len(text) <= _LONGEST_CACHED else _first_faults(text)


def _first_faults(text: str) -> tuple[Fault, ...]:
    try:
        return tuple(dict.fromkeys(islice(_faults(json.loads(text)), MOST_PROBLEMS)))
    except RecursionError:
        return (((), "the schema is nested too deeply."),)


_cached_faults = lru_cache(maxsize=1_024)(_first_faults)


def _faults(schema: Json) -> Iterator[Fault]:
    if (draft := draft_of(schema)) is None:
        advice = f"Use {DEFAULT_DRAFT}, or the address of 2019-09, draft-07, draft-06 or draft-04."
        yield ("$schema",), f"{show(schema['$schema'])} is not a known draft. {advice}"
        return
    if invalid := list(islice(_against_draft(draft, schema, ()), MOST_PROBLEMS)):
        yield from invalid
        return
    try:
        outline = Outline(schema)
    except (ValueError, TypeError, AttributeError) as error:
        yield (), f"the schema's identifiers and references cannot be followed: {shorten(str(error), 200)}."
        return
    for part in outline.parts:
        if part.stray and (invalid := list(_against_draft(draft, part.schema, part.path))):
            yield from invalid
            return
    for part in outline.parts:
        yield from _part_faults(outline, part)
    yield from _cost_faults(outline)


@cache
def _meta_validators(draft: type[Validator]) -> tuple[jsonschema_rs.Validator, Validator]:
    fast = jsonschema_rs.validator_for(
        {"$ref": draft.META_SCHEMA["$schema"]}, validate_formats=False, offline=True
    )
    return fast, draft(draft.META_SCHEMA, registry=referencing.Registry())


def _against_draft(draft: type[Validator], schema: Json, path: Path) -> Iterator[Fault]:
    fast, authority = _meta_validators(draft)
    if not fast.is_valid(schema):
        for error in authority.iter_errors(schema):
            cause = best_match([error])
            yield (*path, *cause.absolute_path), f"{explain(cause)}.{_hint(cause)}"


def _hint(error: ValidationError) -> str:
    if "type" in error.absolute_path and error.instance is None:
        return ' Write the type null in quotes: "null".'
    if "required" in error.absolute_path and isinstance(error.instance, bool):
        return ' "required" is a list of keys, written beside "properties".'
    for each in (error, *(error.context or ())):
        if each.validator == "enum" and isinstance(each.instance, str):
            choices: Json = each.validator_value
            return suggest(each.instance, choices)
    return ""


def _part_faults(outline: Outline, part: Part) -> Iterator[Fault]:
    schema = part.schema
    if "$schema" in schema and draft_of(schema) is not outline.draft:
        advice = 'Write "$schema" once, at the top.'
        yield (*part.path, "$schema"), f"a subschema cannot use another draft. {advice}"
    for keyword in part.broken_references:
        reference = str(schema[keyword])
        if reference.startswith("#"):
            stored = [f"#/{store}/{name}" for store in STORES for name in outline.schema.get(store) or ()]
            problem = f"leads to no schema.{suggest(reference, stored)}"
        else:
            problem = 'is outside this schema, and nothing is fetched. Copy it into "$defs".'
        yield (*part.path, keyword), f"the reference {show(reference)} {problem}"
    patterns: list[tuple[Path, str]] = [
        (("patternProperties", key), key) for key in schema.get("patternProperties", ())
    ]
    if "pattern" in schema:
        patterns.append((("pattern",), schema["pattern"]))
    for steps, pattern in patterns:
        try:
            matcher(pattern)
        except PatternError as error:
            problem = f"the pattern {show(pattern)} cannot be used: {shorten(str(error))}."
            rule = "Patterns run in linear time (RE2), without look-around or back-references."
            yield (*part.path, *steps), f"{problem} {rule}"


def _cost_faults(outline: Outline) -> Iterator[Fault]:
    expansion = outline.expansion(with_members=False)
    if isinstance(expansion, Part):
        advice = "Refer back only inside a property or an item."
        yield expansion.path, f"the schema refers to itself without end. {advice}"
        return
    if expansion > _MOST_EXPANSION:
        yield (), f"the schema applies more than the limit of {_MOST_EXPANSION:,} subschemas to one value."
        return
    for part in outline.parts:
        # jsonschema matches these patterns with Python's own engine, which can take exponential time.
        if "unevaluatedProperties" in part.schema and _has_pattern_properties(part):
            problem = '"unevaluatedProperties" cannot be combined with "patternProperties".'
            yield (*part.path, "unevaluatedProperties"), f'{problem} Use "additionalProperties".'


def _has_pattern_properties(part: Part) -> bool:
    return "patternProperties" in part.schema or any(map(_has_pattern_properties, part.same_value))
