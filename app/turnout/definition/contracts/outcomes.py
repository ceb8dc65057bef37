"""The contract of a node that routes by outcome."""

import copy
from collections.abc import Sequence

from turnout.definition.contracts.outline import STORES, Outline, Part
from turnout.values import Json

_CLOSING = ("additionalProperties", "unevaluatedProperties")
_IDENTIFYING = ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", *STORES)
_ANNOTATING = ("title", "description", "$comment", "examples", "default")


def with_outcomes(schema: Json | None, outcomes: Sequence[str]) -> Json:
    """Return a copy of the schema that also demands an object whose `outcome` is one of these."""
    if schema is False:
        return False
    outline = Outline(schema if isinstance(schema, dict) else {})
    root = outline.parts[0]
    _detach_recursion(outline)
    result = _admit_outcome(root, is_root=True)
    if "object" in (types := result.get("type", "object")) or not types:
        result = {"type": "object", **result} | {"type": "object"}
    else:
        result["allOf"] = [*result.get("allOf", []), {"type": "object"}]
    properties = result.get("properties", {})
    outcome = _narrowed(properties.get("outcome", True), list(outcomes))
    result["properties"] = {"outcome": None, **properties} | {"outcome": outcome}
    result["required"] = list(dict.fromkeys([*result.get("required", []), "outcome"]))
    return result


def _narrowed(declared: Json, outcomes: list[str]) -> Json:
    if declared is True:
        return {"enum": outcomes}
    if (
        declared is False
        or "$ref" in declared
        or any(each not in declared.get("enum", outcomes) for each in outcomes)
    ):
        return {"allOf": [declared], "enum": outcomes}
    return {**declared, "enum": outcomes}


def _detach_recursion(outline: Outline) -> None:
    """Point references to the whole schema at a copy of it, so that nested values need no outcome."""
    root = outline.parts[0]
    inward = [part for part in outline.parts if part.target is root and "$ref" in part.schema]
    if not inward:
        return
    store = "$defs" if "dependentSchemas" in outline.draft.VALIDATORS else "definitions"
    name = "nested"
    while name in root.schema.get(store, {}):
        name += "_"
    for part in inward:
        address = part.schema["$ref"].partition("#")[0]
        part.schema["$ref"] = f"{address}#/{store}/{name}"
    root.schema.setdefault(store, {})[name] = copy.deepcopy(_anonymous(root.schema))


def _anonymous(schema: dict[str, Json]) -> dict[str, Json]:
    return {keyword: value for keyword, value in schema.items() if keyword not in _IDENTIFYING}


def _is_closed(part: Part) -> bool:
    return any(keyword in part.schema for keyword in _CLOSING) or any(map(_is_closed, part.same_value))


def _admit_outcome(part: Part, is_root: bool = False) -> dict[str, Json]:
    """Return a copy in which no subschema of the result refuses `outcome` as an unknown key.

    A referenced schema is copied in, because other values may refer to it too.
    """
    schema = dict(part.schema)
    inner = {id(each.schema): each for each in part.same_value}

    def admit(subschema: Json) -> Json:
        return _admit_outcome(inner[id(subschema)]) if id(subschema) in inner else subschema

    for keyword in schema.keys() & {"allOf", "anyOf", "oneOf"}:
        schema[keyword] = [admit(subschema) for subschema in schema[keyword]]
    for keyword in schema.keys() & {"then", "else"}:
        schema[keyword] = admit(schema[keyword])
    if any(keyword in schema for keyword in _CLOSING) and "outcome" not in schema.get("properties", {}):
        schema["properties"] = {"outcome": {}, **schema.get("properties", {})}
    if "$ref" not in schema or not (is_root or _is_closed(part)):
        return schema
    reference = {"$ref": schema.pop("$ref")}
    if part.target is not None and not part.target.schema.keys() & {"$id", "id"}:
        reference = _anonymous(_admit_outcome(part.target, is_root))
        if schema.keys() <= {*_IDENTIFYING, *_ANNOTATING}:
            return reference | schema
    # Before 2019-09, whatever stands beside a `$ref` is ignored, so the outcome cannot go there.
    return schema | {"allOf": [*schema.get("allOf", []), reference]}
