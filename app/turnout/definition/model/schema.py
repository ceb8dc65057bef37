"""The workflow format as a JSON Schema, for editors to complete and check files as they are typed."""

from functools import cache
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from turnout.definition.model.descriptions import DESCRIPTIONS
from turnout.definition.model.models import Definition


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model = super().model_schema(schema)
        for base in reversed(schema["cls"].__mro__):
            for field, description in DESCRIPTIONS.get(base, {}).items():
                model["properties"][field]["description"] = description
        return model

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """`discriminator` belongs to OpenAPI, and strict validators refuse it."""
        union = super().tagged_union_schema(schema)
        union.pop("discriminator", None)
        return union

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """Where text is converted first, the file may hold a number or a boolean, as in `[sleep, 5]`."""
        inner = super().function_before_schema(schema)
        return {**inner, "type": ["string", "number", "boolean"]} if inner.get("type") == "string" else inner


@cache
def workflow_schema() -> dict[str, Any]:
    return {
        "$schema": _ForEditors.schema_dialect,
        **Definition.model_json_schema(schema_generator=_ForEditors),
        "title": "Turnout workflow",
    }
