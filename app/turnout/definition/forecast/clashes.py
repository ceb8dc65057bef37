"""Prove that two contracts have no value in common. Where that is not easy, assume that they have."""

import math
from collections.abc import Collection

from jsonschema import Draft4Validator

from turnout import values
from turnout.definition.contracts.outline import REFERENCES, Outline
from turnout.definition.model.kinds import names_in
from turnout.definition.wording import Path, json_path, listing, show
from turnout.values import Json

_TYPES = {
    "null": "null",
    "boolean": "a boolean",
    "number": "a number",
    "string": "text",
    "array": "a list",
    "object": "an object",
}
_RANGES = {
    "number": ("minimum", "maximum", "value"),
    "string": ("minLength", "maxLength", "length"),
    "array": ("minItems", "maxItems", "length"),
}
_MOST_COMPARISONS = 200
_MOST_CHOICES = 100


class Shape:
    """A contract's schema, prepared for comparing with another."""

    def __init__(self, schema: Json) -> None:
        self._outline = Outline(schema)
        # Draft 4 gives other meanings to some of the keywords that are read here.
        self.root = True if self._outline.draft is Draft4Validator else self._outline.schema

    def resolve(self, schema: Json) -> Json:
        """Return a reference's target. The keywords beside it are left out, which only allows more."""
        while isinstance(schema, dict) and any(keyword in schema for keyword in REFERENCES):
            schema = self._outline.targets.get(id(schema), True) if "$ref" in schema else True
        return schema


def clash(given: Shape, taken: Shape, added: Collection[str] = ()) -> str | None:
    """Say why no value that meets `given`, with the keys `added`, can meet `taken`; or return None."""
    return _Comparison(given, taken, added).clash(given.root, taken.root, ())


class _Comparison:
    def __init__(self, given: Shape, taken: Shape, added: Collection[str]) -> None:
        self._given, self._taken, self._added = given, taken, added
        self._left = _MOST_COMPARISONS

    def clash(self, given: Json, taken: Json, path: Path) -> str | None:
        given, taken = self._given.resolve(given), self._taken.resolve(taken)
        self._left -= 1
        if given is False or taken is False:
            return f"{json_path(path)} is {'never given' if given is False else 'not allowed'}"
        if self._left < 0 or not (isinstance(given, dict) and isinstance(taken, dict)):
            return None
        return self._by_own_keywords(given, taken, path) or self._by_subschemas(given, taken, path)

    def _by_subschemas(self, given: Json, taken: Json, path: Path) -> str | None:
        for keyword, decide in (("allOf", any), ("anyOf", all), ("oneOf", all)):
            for pairs in (
                [(part, taken) for part in given.get(keyword, ())],
                [(given, part) for part in taken.get(keyword, ())],
            ):
                reasons = [self.clash(*pair, path) for pair in pairs]
                if reasons and decide(reasons):
                    return next(filter(None, reasons))
        return None

    def _by_own_keywords(self, given: Json, taken: Json, path: Path) -> str | None:
        where, gives, takes = json_path(path), _types(given), _types(taken)
        if not (shared := [type for type in gives if type in takes]):
            words = [" or ".join(_TYPES[type] for type in types) or "nothing" for types in (gives, takes)]
            return f"{where} is {words[0]}, but must be {words[1]}"
        offered, allowed = _choices(given), _choices(taken)
        comparable = offered and allowed and (path or not self._added)
        if comparable and not any(values.equal(one, other) for one in offered for other in allowed):
            return f"{where} is one of {listing(offered)}, but must be one of {listing(allowed)}"
        reasons = [self._for_type(type, given, taken, path) for type in shared]
        return reasons[0] if all(reasons) else None

    def _for_type(self, type: str, given: Json, taken: Json, path: Path) -> str | None:
        if type == "object":
            for key in dict.fromkeys((*taken.get("required", ()), *given.get("required", ()))):
                if (path or key not in self._added) and (
                    reason := self.clash(member(given, key), member(taken, key), (*path, key))
                ):
                    return reason
        if type not in _RANGES:
            return None
        low, high, what = _RANGES[type]
        if given.get(high, math.inf) < taken.get(low, -math.inf):
            found, wanted = f"at most {show(given[high])}", f"at least {show(taken[low])}"
        elif given.get(low, -math.inf) > taken.get(high, math.inf):
            found, wanted = f"at least {show(given[low])}", f"at most {show(taken[high])}"
        elif type == "array" and (given.get(low) or taken.get(low)):
            return self.clash(_first_item(given), _first_item(taken), (*path, 0))
        else:
            return None
        return f"the {what} of {json_path(path)} is {found}, but must be {wanted}"


def member(schema: Json, key: str) -> Json:
    """Return a schema that an object's member meets, if it is there."""
    if not isinstance(schema, dict):
        return True
    if key in schema.get("properties", ()):
        return schema["properties"][key]
    return True if "patternProperties" in schema else schema.get("additionalProperties", True)


def _first_item(schema: Json) -> Json:
    items = schema.get("items", True)
    return True if "prefixItems" in schema or isinstance(items, list) else items


def _choices(schema: Json) -> list[Json]:
    """Return the values that the schema lists, or none if there are too many to compare."""
    listed = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return listed if len(listed) <= _MOST_CHOICES else []


def _types(schema: Json) -> list[str]:
    written = schema.get("type", list(_TYPES))
    named = {"number" if one == "integer" else one for one in names_in(written)}
    listed = {_type_of(choice) for choice in _choices(schema)} or named
    return [type for type in _TYPES if type in named & listed]


def _type_of(value: Json) -> str:
    kinds = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}
    return kinds.get(type(value), "number")
