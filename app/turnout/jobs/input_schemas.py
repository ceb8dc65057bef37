"""An annotation as a JSON Schema that a server can check, though it cannot import the task.

Pydantic's own JSON Schema is stricter than pydantic: it refuses "7" for an int, a field's other names, and
whatever a validator would have mended. This one keeps only the rules that are sure to hold, and accepts
anything where it cannot tell. The worker still applies the whole annotation.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from turnout.values import Json

_Core: TypeAlias = Mapping[str, Any]

_MOST_PARTS = 1_000
_DEEPEST = 16
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_NUMBERS = {"int": ("integer", "[0-9]"), "float": ("number", "[0-9]|[iI][nN][fF]|[nN][aA][nN]")}


def outline(schema: _Core) -> Json:
    """Convert one of pydantic's core schemas to a lenient JSON Schema."""
    return _Outliner(schema).part(schema, 0)


class _Outliner:
    def __init__(self, whole: _Core) -> None:
        self._defined = {each["ref"]: each for each in whole.get("definitions", ())}
        # Settings reach into nested types, so one that loosens any part is taken to loosen all.
        settings = {name for config in _configs(whole) for name, value in config.items() if value is True}
        self._numbers_as_text = "coerce_numbers_to_str" in settings
        self._parts_left = _MOST_PARTS

    def part(self, schema: _Core | None, depth: int) -> Json:
        self._parts_left -= 1
        if schema is None or depth > _DEEPEST or self._parts_left < 0:
            return {}
        depth += 1
        match kind := schema["type"]:
            case "definitions" | "function-after" | "dataclass":
                return self.part(schema["schema"], depth)
            case "definition-ref":
                return self.part(self._defined.get(schema["schema_ref"]), depth)
            case "model" if not schema.get("custom_init"):
                inner = self.part(schema["schema"], depth)
                return {"title": schema["cls"].__name__, **inner} if inner else {}
            case "default" if schema.get("on_error", "raise") == "raise":
                return self.part(schema["schema"], depth)
            case "model-fields" | "typed-dict":
                return self._object(schema["fields"], depth)
            case "dataclass-args":
                return self._object({field["name"]: field for field in schema["fields"]}, depth)
            case "nullable":
                return _any_of([self.part(schema["schema"], depth), {"type": "null"}])
            case "union":
                choices = [each[0] if isinstance(each, tuple) else each for each in schema["choices"]]
                return _any_of([self.part(each, depth) for each in choices])
            case "list" | "set" | "frozenset":
                return {"type": "array", "items": self.part(schema.get("items_schema"), depth)}
            case "dict":
                return {"type": "object"}
            case "str" if not (self._numbers_as_text or schema.get("coerce_numbers_to_str")):
                return {"type": "string"}
            case "literal" if all(type(each) is str for each in schema["expected"]):
                return {"enum": list(schema["expected"])}
            case "bool":
                return {"type": ["boolean", "number", "string"]}
            case "int" | "float":
                name, digits = _NUMBERS[kind]
                bounds = {
                    _BOUNDS[key]: at for key, at in schema.items() if key in _BOUNDS and type(at) is int
                }
                return {"type": [name, "string", "boolean"], "pattern": digits, **bounds}
        return {}

    def _object(self, fields: Mapping[str, _Core], depth: int) -> Json:
        """Convert an object's fields. One with an alias may come under several keys, so it is left out."""
        plain = {
            name: field
            for name, field in fields.items()
            if field.get("validation_alias", name) == name and field.get("init", True)
        }
        return {
            "type": "object",
            "properties": {name: self.part(field["schema"], depth) for name, field in plain.items()},
            "required": [
                name
                for name, field in plain.items()
                if field.get("required", True) and not _has_default(field["schema"])
            ],
        }


def _has_default(schema: _Core) -> bool:
    return schema["type"] == "default" or ("schema" in schema and _has_default(schema["schema"]))


def _any_of(choices: list[Json]) -> Json:
    return {"anyOf": choices} if all(choices) else {}


def _configs(schema: object) -> Iterator[_Core]:
    if isinstance(schema, dict):
        if isinstance(config := schema.get("config"), dict):
            yield config
        schema = list(schema.values())
    if isinstance(schema, list | tuple):
        for member in schema:
            yield from _configs(member)
