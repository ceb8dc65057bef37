"""Validating a Python value whose parts are decoded already.

An annotation such as `Base64Bytes` or `Json[...]` decodes whatever it validates. That is right for stored
JSON, but would destroy the bytes that a caller gives or a task returns.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

from turnout.typed_values.schemas import rewritten

_VALIDATORS = ("function-after", "function-before", "function-wrap", "function-plain")
_ENCODED_TYPES = {"bytes": bytes, "str": str}
_spared: ContextVar[bool] = ContextVar("spared")


class Decoded:
    """Validates as `adapter` does, but decodes no part that has its final type.

    A validator is taken to decode if it has a serializer to undo it.
    """

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        schema = rewritten(adapter.core_schema, _decoding_nothing)
        self.decodes = schema is not adapter.core_schema
        # A model's own, prebuilt validator would decode its fields.
        self._validator = SchemaValidator(schema, _use_prebuilt=False) if self.decodes else adapter.validator

    def validate(self, value: object) -> tuple[object, bool]:
        """Return the validated value, and whether any part skipped decoding. Raises `ValidationError`."""
        token = _spared.set(False)
        try:
            return self._validator.validate_python(value), _spared.get()
        finally:
            _spared.reset(token)


def _decoding_nothing(node: dict[str, Any]) -> Any:
    decodes = node["type"] == "json" or (node["type"] in _VALIDATORS and "serialization" in node)
    return _without_decoding(dict(node)) if decodes else node


def _without_decoding(schema: Any) -> core_schema.CoreSchema:
    ref = schema.pop("ref", None)
    inner: Any = schema.get("schema") or core_schema.any_schema()
    if schema["type"] == "json":
        parsed = core_schema.no_info_after_validator_function(_spare, inner)
        return core_schema.union_schema([parsed, schema], mode="left_to_right", ref=ref)
    while inner["type"] in _VALIDATORS and "schema" in inner:
        inner = inner["schema"]
    keep = partial(_keep, _ENCODED_TYPES.get(inner["type"]))
    return core_schema.no_info_wrap_validator_function(keep, schema, ref=ref)


def _keep(encoded_type: type | None, value: object, decode: Callable[[object], object]) -> object:
    given = bytes(value) if isinstance(value, bytearray) else value
    try:
        decoded = decode(value)
    except ValidationError:
        if encoded_type and isinstance(given, encoded_type):  # It is validated when it is read back.
            return _spare(given)
        raise
    is_final = type(decoded) in (bytes, str, int, float) and isinstance(given, type(decoded))
    return _spare(given) if is_final and given != decoded else decoded


def _spare(value: object) -> object:
    _spared.set(True)
    return value
