"""A schema's draft, its subschemas, and where its references lead."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import jsonschema
import referencing
import referencing.exceptions
import referencing.jsonschema
from jsonschema.protocols import Validator

from turnout.definition.wording import Path
from turnout.values import Json

DEFAULT_DRAFT = "https://json-schema.org/draft/2020-12/schema"
_DRAFTS: dict[str, Any] = {
    "json-schema.org/draft/2020-12/schema": jsonschema.Draft202012Validator,
    "json-schema.org/draft/2019-09/schema": jsonschema.Draft201909Validator,
    "json-schema.org/draft-07/schema": jsonschema.Draft7Validator,
    "json-schema.org/draft-06/schema": jsonschema.Draft6Validator,
    "json-schema.org/draft-04/schema": jsonschema.Draft4Validator,
}

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
STORES = ("$defs", "definitions")
# Keywords whose subschemas apply to the same value, and those whose subschemas apply to its members.
SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
_MEMBERS = (
    *("properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
)
_BY_NAME = (*STORES, "properties", "patternProperties", "dependentSchemas", "dependencies")
_HOLDERS = frozenset((*STORES, *SAME_VALUE, *_MEMBERS))


def draft_of(schema: Json) -> type[Validator] | None:
    """Return the validator of the schema's draft, or None if `$schema` names an unknown one."""
    address = schema.get("$schema", DEFAULT_DRAFT) if isinstance(schema, dict) else DEFAULT_DRAFT
    return _DRAFTS.get(str(address).removeprefix("https://").removeprefix("http://").removesuffix("#"))


@dataclass(eq=False, slots=True)
class Part:
    """One subschema that is an object."""

    schema: dict[str, Json]
    path: Path
    same_value: "list[Part]" = field(default_factory=list)
    members: "list[Part]" = field(default_factory=list)
    target: "Part | None" = None
    broken_references: list[str] = field(default_factory=list)
    # Reached only through a reference, so the draft's own schema has not looked at it.
    stray: bool = False


class Outline:
    """An index of a schema's subschemas and references. `schema` is a copy, which its user may change."""

    def __init__(self, schema: Json) -> None:
        self.schema = json.loads(json.dumps(schema))
        self.draft = draft_of(schema) or _DRAFTS[DEFAULT_DRAFT.removeprefix("https://")]
        dialect = self.draft.META_SCHEMA["$schema"]
        self._specification = referencing.jsonschema.specification_with(dialect)
        self._parts: dict[int, Part] = {}
        self._unresolved: list[tuple[Part, Any]] = []
        if isinstance(self.schema, dict):
            root = self._specification.create_resource(self.schema)
            registry: Any = referencing.Registry().with_resource(root.id() or "", root).crawl()
            self._visit(self.schema, (), registry.resolver(root.id() or ""))
        while self._unresolved:
            self._resolve(*self._unresolved.pop())
        self.parts = list(self._parts.values())

    @cached_property
    def targets(self) -> dict[int, Json]:
        """The subschema that each reference leads to, by the `id()` of the subschema that has it."""
        return {id(part.schema): part.target.schema for part in self.parts if part.target}

    def _visit(self, schema: dict[str, Json], path: Path, resolver: Any) -> Part:
        if id(schema) in self._parts:
            return self._parts[id(schema)]
        part = self._parts[id(schema)] = Part(schema, path)
        self._unresolved.append((part, resolver))
        for steps, subschema in _subschemas(schema):
            inner = resolver.in_subresource(self._specification.create_resource(subschema))
            child = self._visit(subschema, (*path, *steps), inner)
            if steps[0] not in STORES:
                (part.same_value if steps[0] in SAME_VALUE else part.members).append(child)
        return part

    def _resolve(self, part: Part, resolver: Any) -> None:
        for keyword in REFERENCES:
            if keyword not in part.schema or keyword not in self.draft.VALIDATORS:
                continue
            try:
                found = resolver.lookup(part.schema[keyword])
            except (referencing.exceptions.Unresolvable, ValueError, TypeError, AttributeError):
                found = None
            if found is None or not isinstance(found.contents, dict | bool):
                part.broken_references.append(keyword)
            elif isinstance(found.contents, dict):
                stray = id(found.contents) not in self._parts
                part.target = self._visit(found.contents, (*part.path, keyword), found.resolver)
                part.target.stray |= stray
                part.same_value.append(part.target)

    def expansion(self, with_members: bool) -> int | Part:
        """Return the most subschemas that one expands to, repeats included, or a subschema in a cycle."""
        leads = {part: part.same_value + (part.members if with_members else []) for part in self.parts}
        counts: dict[Part, int] = {}
        try:
            for part in TopologicalSorter(leads).static_order():
                counts[part] = 1 + sum(counts[child] for child in leads[part])
        except CycleError as error:
            cycle: list[Part] = error.args[1]
            return next(part for part in cycle if part.target in cycle)
        return max(counts.values(), default=0)


def _subschemas(schema: dict[str, Json]) -> Iterator[tuple[Path, dict[str, Json]]]:
    for keyword, value in schema.items():
        if keyword not in _HOLDERS:
            continue
        found: list[tuple[Path, Json]] = [((keyword,), value)]
        if isinstance(value, list):
            found = [((keyword, at), member) for at, member in enumerate(value)]
        elif isinstance(value, dict) and keyword in _BY_NAME:
            found = [((keyword, name), member) for name, member in value.items()]
        yield from ((steps, member) for steps, member in found if isinstance(member, dict))


# JSON Schema lets any string pass these keywords, but whoever wrote them expects an object or a list.
_STRUCTURE = {"properties", "required", "items", "prefixItems"}


def wants_only_text(schema: Json) -> bool:
    return _is_text(schema) == {True}


def wants_no_text(schema: Json) -> bool:
    return _is_text(schema) == {False}


def _is_text(schema: Json) -> set[bool]:
    """Return, for each type or value that the schema names, whether it is a string."""
    if not isinstance(schema, dict):
        return set()
    if named := schema.get("type"):
        return {name == "string" for name in ([named] if isinstance(named, str) else named)}
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        return {isinstance(choice, str) for choice in choices}
    return {False} if schema.keys() & _STRUCTURE else set()
