"""Which contracts a program can enforce itself. The others are put in words; the server checks both."""

from collections.abc import Callable

from turnout import values
from turnout.values import Json

# Keywords that mean the same in every draft, and that need no particular kind of regular expression.
_STRICT = frozenset(
    {"type", "properties", "required", "additionalProperties", "items", "enum", "title", "description"}
)
_PLAIN = _STRICT | {
    "const",
    "default",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
}
_LONGEST_CHARS = 10_000
_STRICT_LEVELS = 5


def is_plain(contract: Json) -> bool:
    """Tell whether Claude Code can enforce it: an object, in keywords that draft 7 reads as we do."""
    return _holds(contract, lambda schema, level: schema.keys() <= _PLAIN)


def is_strict(contract: Json) -> bool:
    """Tell whether it suits OpenAI's strict mode as it is. Closing an open object would bar wanted fields."""
    return _holds(contract, _is_strict)


def _is_strict(schema: Json, level: int) -> bool:
    kind = schema.get("type")
    if not (isinstance(kind, str) and schema.keys() <= _STRICT and level <= _STRICT_LEVELS):
        return False
    if kind == "object":
        complete = "properties" in schema and set(schema.get("required", ())) == schema["properties"].keys()
        return complete and schema.get("additionalProperties") is False
    return kind != "array" or "items" in schema


def _holds(contract: Json, rule: Callable[[Json, int], bool]) -> bool:
    def holds(schema: Json, level: int) -> bool:
        if not (isinstance(schema, dict) and rule(schema, level)):
            return False
        inner = [*schema.get("properties", {}).values()]
        inner += [
            schema[key] for key in ("items", "additionalProperties") if schema.get(key, False) is not False
        ]
        return all(holds(each, level + 1) for each in inner)

    is_object = isinstance(contract, dict) and contract.get("type") == "object"
    return is_object and len(values.dumps(contract)) <= _LONGEST_CHARS and holds(contract, 0)
