"""`unique`, `debounce` and `ordered_by`: the values by which a root run meets others as it is started."""

import msgspec
from msgspec import Struct

from turnout import limits, values
from turnout.definition.expressions import ExpressionError, Template
from turnout.definition.model.spec import Definition
from turnout.definition.wording import Path
from turnout.errors import Invalid, TooLarge
from turnout.values import Json, Value

FIELDS = ("unique", "debounce", "ordered_by")
_DELAYS_AT_MOST = 10


class JobKeys(Struct, frozen=True, gc=False):
    """Starts with the same `merge` share a job that has not started."""

    merge: str | None = None
    ordered_by: str | None = None


NO_KEYS = JobKeys()


def key_sources(definition: Definition) -> dict[Path, str]:
    """Return the expression of each key that the workflow has, by its place."""
    sources: dict[Path, str | None] = {
        ("unique",): definition.unique,
        ("debounce", "key"): definition.debounce.key if definition.debounce else None,
        ("ordered_by",): definition.ordered_by,
    }
    return {path: source for path, source in sources.items() if source is not None}


class KeyRules:
    """A version's keys, compiled."""

    def __init__(self, definition: Definition, workflow_id: str) -> None:
        self._templates = {str(path[0]): Template(source) for path, source in key_sources(definition).items()}
        self._workflow_id = workflow_id
        debounce = definition.debounce
        self.merges = definition.unique is not None or debounce is not None
        self.delay = debounce.delay if debounce else 0
        self.max_delay = (debounce and debounce.max_delay) or self.delay * _DELAYS_AT_MOST

    def keys_of(self, input: Value, what: str = "The input") -> JobKeys:
        """Evaluate the keys, or refuse the input. `what` names it in the error."""
        if not self._templates:
            return NO_KEYS
        scope = values.key_scope(input.data)
        found = {name: _text(name, template, scope, what) for name, template in self._templates.items()}
        ordered_by = found.pop("ordered_by", None)
        # A key of the whole input stands for the whole call, or a job with other arguments would be dropped.
        optional = values.optional_arguments(input.data)
        if optional and any(self._templates[name].keys("input") is None for name in found):
            found[values.WITH] = msgspec.json.encode(optional, order="sorted").decode()
        return JobKeys(values.digest([self._workflow_id, found]) if found else None, ordered_by)


def _text(name: str, template: Template, scope: dict[str, Json], what: str) -> str:
    try:
        value = template.value(scope)
    except ExpressionError as error:
        raise Invalid("expression", f'{what} gives no value for "{name}": {error}') from None
    if value is None:
        message = f'{what} gives null for "{name}". Give such jobs a value, as in {{{{ input.a or "" }}}}.'
        raise Invalid("expression", message)
    text = value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()
    if len(text) > limits.JOB_KEY_CHARS:
        raise TooLarge(
            "limit_exceeded",
            f'{what} gives {len(text):,} characters for "{name}", more than the limit of '
            f"{limits.JOB_KEY_CHARS:,}. Use a part of the input that identifies the job.",
        )
    return text
