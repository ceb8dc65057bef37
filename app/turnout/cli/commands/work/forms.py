"""Asks a person in a terminal for each field of a human step's answer."""

from collections.abc import Mapping
from dataclasses import dataclass

import click

from turnout import values
from turnout.cli.display.terminal import dim, one_line
from turnout.errors import TurnoutError
from turnout.values import Json

_BOOLEANS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_HINTS = {"string": "", "boolean": "y/n", "integer": "a whole number", "number": "a number"}


@dataclass(frozen=True)
class _Field:
    name: str
    schema: Mapping[str, Json]
    required: bool

    @property
    def type(self) -> str | None:
        """The field's JSON type, ignoring null, or None unless it has exactly one."""
        written = self.schema.get("type", [])
        types = {written} if isinstance(written, str) else set(written) - {"null"}
        return types.pop() if len(types) == 1 else None

    @property
    def choices(self) -> dict[str, Json]:
        return {_typed(choice): choice for choice in self.schema.get("enum", ())}

    @property
    def question(self) -> str:
        hint = ", ".join(self.choices) or _HINTS.get(self.type or "string", "JSON")
        hints = "; ".join(filter(None, (hint, "" if self.required else "optional")))
        return one_line(self.schema.get("title") or self.name) + (
            f" ({one_line(hints, 1000)})" if hints else ""
        )

    def read(self, text: str) -> Json:
        """Parse what the person typed, or raise `ValueError` with what to type instead."""
        if choices := self.choices:
            if text not in choices:
                raise ValueError(f"Type one of: {', '.join(choices)}.")
            return choices[text]
        if self.type == "string":
            return text
        if self.type == "boolean" and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        try:
            return values.parse(text, "The answer")
        except TurnoutError:
            if self.type is None:
                return text
            raise ValueError(f"Type {_HINTS.get(self.type, 'JSON')}.") from None


def fill_in(schema: Json, earlier: Mapping[str, Json]) -> dict[str, Json]:
    """Ask for each field, and last for the outcome. `earlier` answers are offered again."""
    form = schema if isinstance(schema, dict) else {}
    properties, required = form.get("properties", {}), form.get("required", [])
    answer = {}
    for name in sorted(dict.fromkeys([*properties, *required]), key=lambda name: name == "outcome"):
        declared = properties.get(name)
        field = _Field(name, declared if isinstance(declared, dict) else {}, name in required)
        # The outcome has no default, so that Enter alone approves nothing.
        default = None if name == "outcome" else earlier.get(name, field.schema.get("default"))
        answer.update(_ask(field, default))
    return answer


def _ask(field: _Field, default: Json) -> dict[str, Json]:
    if description := field.schema.get("description"):
        click.echo(dim(one_line(description, 1000)), err=True)
    question = field.question + ("" if default is None else f" [{one_line(_typed(default))}]")
    while True:
        text = click.prompt(question, default="", show_default=False, err=True).strip()
        if not text and default is not None:
            return {field.name: default}
        if not text and not field.required:
            return {}
        try:
            if text:
                return {field.name: field.read(text)}
        except ValueError as error:
            click.echo(one_line(str(error), 1000), err=True)


def _typed(value: Json) -> str:
    return value if isinstance(value, str) else values.dumps(value)
