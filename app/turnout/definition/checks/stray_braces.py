"""Find expressions in fields that take none, where the braces would be used as plain text."""

from collections.abc import Iterator

from turnout.definition.checks.shapes import field_name, subject
from turnout.definition.expressions.braces import looks_like_expression
from turnout.definition.model.job_keys import key_sources
from turnout.definition.model.kinds import node_templates
from turnout.definition.model.spec import BaseNode, Definition, Model
from turnout.definition.reading.documents import Fault
from turnout.definition.wording import Path, show, suggest

_INSTEAD = {
    "command": 'Pass the value in "env", as in env: {NAME: "{{ input.name }}"}, and read $NAME.',
    "code": "Read the variable `input` in the code, or make the whole field one expression.",
    "context": 'Put the value in "prompt".',
    "equals": 'Use "when".',
}


def stray_braces(definition: Definition) -> Iterator[Fault]:
    return _in_owner(definition, (), {("workspace",), *key_sources(definition)})


def _in_owner(owner: Definition | BaseNode, path: Path, skipped: set[Path]) -> Iterator[Fault]:
    """Check a workflow or a node, after adding its evaluated and `verbatim` fields to `skipped`."""
    evaluated = [at.path for at in node_templates(owner)] if isinstance(owner, BaseNode) else []
    skipped.update((*path, *field) for field in evaluated)
    for at, key in enumerate(owner.verbatim):
        if key not in type(owner).model_fields:
            problem = f"which is not one of its keys.{suggest(key, sorted(owner.model_fields_set))}"
        elif (key,) in evaluated:
            problem = "which takes expressions. Put its braces between {% raw %} and {% endraw %}."
        else:
            skipped.add((*path, key))
            continue
        yield Fault((*path, "verbatim", at), f'{subject(path)} has {show(key)} in "verbatim", {problem}')
    yield from _in_parts(owner, path, path, skipped)


def _in_parts(value: object, path: Path, owner: Path, skipped: set[Path]) -> Iterator[Fault]:
    if isinstance(value, Model):
        value = {key: part for key, part in value if value.gives(key)}
    if not isinstance(value, dict | list):
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        place = (*path, key)
        checked = None if place in skipped else part
        if any(isinstance(text, str) and looks_like_expression(text) for text in (key, checked)):
            yield _fault(owner, place[len(owner) :])
        elif isinstance(checked, BaseNode):
            yield from _in_owner(checked, place, skipped)
        else:
            yield from _in_parts(checked, place, owner, skipped)


def _fault(owner: Path, field: Path) -> Fault:
    instead = next((_INSTEAD[key] for key in field if key in _INSTEAD), "Write the value out.")
    return Fault(
        (*owner, *field),
        f"{subject(owner)} has an expression in {field_name(field)}, which is never evaluated. {instead} "
        f'If the braces are meant as written, add "verbatim: [{field[0]}]".',
    )
