"""A task's annotations as its contracts: JSON to the argument, and the return value to JSON."""

import inspect
import re
import sys
from contextlib import suppress
from types import SimpleNamespace, UnionType
from typing import (
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import typing_extensions
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from turnout import values
from turnout.errors import Invalid, Problem, TooLarge, TurnoutError
from turnout.tasks import Task
from turnout.typed_values import encode_input, encode_result, encoding
from turnout.typed_values.decoded import Decoded
from turnout.values import Json, Value
from turnout.worker.failures import StepFailed, refused_result
from turnout.worker.input_schemas import outline

_PROBLEMS_SHOWN = 20


class Contracts:
    def __init__(self, task: Task) -> None:
        """Raises `Invalid` for an annotation that cannot be checked."""
        self._what = f'The input of task "{task.name}"'
        # The server evaluates the options' expressions, and cannot fill in a default that they read.
        expressions = re.findall(r"\{[{%].*?[%}]\}", values.dumps(task.options))
        self._read_by_options = frozenset(re.findall(r"\w+", " ".join(expressions)))
        self._result = f'The result of task "{task.name}"'
        self._takes_input = task.input is not None
        self._input = _adapter(task, "input", task.input.annotation if task.input else Any)
        self._output = _adapter(task, "return", task.signature.return_annotation)
        self._given = Decoded(self._input or encoding.ANY)
        self._returned = Decoded(self._output or encoding.ANY)

    def argument(self, input: Value) -> object:
        """Convert the input to the type that the function asks for. It is the function's own copy."""
        if self._input is None:
            return input.copy() if self._takes_input else None
        try:
            return self._input.validate_json(input.text)
        except ValidationError as error:
            raise _contract_failure(self._what, error, input.data) from None

    def check(self, input: Value) -> None:
        """Refuse, with `Invalid`, an input that would fail the step."""
        try:
            if self._input is not None:
                self.argument(input)
        except StepFailed as failure:
            raise _refusal(failure) from None

    def input(self, given: object) -> Value:
        """Encode a caller's value so that `argument` gives it back. Raises `Invalid` if that cannot be."""
        if not self._takes_input:
            return encode_input(given, self._what)
        adapter = self._input or encoding.ANY
        try:
            if self._given.decodes:
                with suppress(ValidationError):  # A misfit is reported below, or by `check`.
                    validated, spared = self._given.validate(given)
                    if spared:
                        return encoding.exact_argument(validated, adapter, self._what, self._read_by_options)
            return values.plain(given, self._what) or encoding.argument(
                given, adapter, self._what, self._read_by_options
            )
        except ValidationError as error:
            raise _refusal(_contract_failure(self._what, error, given)) from None

    def input_schema(self) -> Json:
        return {} if self._input is None else outline(self._input.core_schema)

    def tool_schemas(self) -> tuple[Json, Json]:
        """Return the input's and the result's schemas: strict, so that what is approved is what runs."""
        takes_nothing = {"type": "object", "properties": {}, "additionalProperties": False}
        given = _json_schema(self._input, "validation") or self.input_schema()
        return given if self._takes_input else takes_nothing, _json_schema(self._output, "serialization")

    def result(self, returned: object) -> Value:
        if returned is None and self._output is None:
            return values.NULL
        try:
            if self._output is None:
                return encode_result(returned, self._result)
            validated, spared = self._returned.validate(returned)
            result = encoding.result(validated, self._output, self._result)
            if spared:  # Those parts have yet to meet their constraints.
                encoding.check_readable(validated, self._output)
            return result
        except ValidationError as error:
            raise _contract_failure(self._result, error, returned) from None
        except (Invalid, TooLarge) as refusal:
            raise refused_result(refusal) from None


def _adapter(task: Task, which: str, annotation: object) -> TypeAdapter[Any] | None:
    if annotation is inspect.Signature.empty:
        return None
    # Each is resolved alone, so `ctx: TaskContext` may be imported for type checkers only.
    holder = SimpleNamespace(__annotations__={which: annotation})
    module = sys.modules.get(getattr(task.function, "__module__", ""))
    names = getattr(inspect.unwrap(task.function), "__globals__", None) or getattr(module, "__dict__", {})
    try:
        resolved = get_type_hints(holder, names, include_extras=True)[which]
        if resolved is Any or resolved is object:
            return None
        adapter: TypeAdapter[Any] = TypeAdapter(_checkable(resolved))
        adapter.rebuild(_types_namespace=names)
    except Exception as error:
        reason = str(error).split("\n")[0]
        raise Invalid(
            "invalid_task",
            f'The {which} annotation of task "{task.name}" cannot be used as a contract: {reason}',
        ) from None
    return adapter


def _json_schema(adapter: TypeAdapter[Any] | None, mode: Literal["validation", "serialization"]) -> Json:
    """Return pydantic's JSON Schema, or an empty one if it has none that can be a contract."""
    from turnout.definition.contracts import schema_faults  # slow to import, and only tools need it

    try:
        schema = values.submitted(adapter.json_schema(mode=mode), "The schema").data if adapter else {}
    except (PydanticUserError, TurnoutError):
        return {}
    return {} if schema_faults(schema) else schema


def _contract_failure(what: str, error: ValidationError, value: object) -> StepFailed:
    found = error.errors(include_url=False, include_context=False, include_input=False)
    problems = [
        Problem(values.clean(each["msg"]), values.clean(_path(each["loc"], value, each["type"] == "missing")))
        for each in found[:_PROBLEMS_SHOWN]
    ]
    lines = [f"{what} does not fit its annotation.", *map(str, problems)]
    if len(found) > len(problems):
        lines.append(f"... and {len(found) - len(problems)} more")
    details = {"problems": [{"path": each.path, "message": each.message} for each in problems]}
    return StepFailed("contract", "\n".join(lines), details, retryable=False)


def _refusal(failure: StepFailed) -> Invalid:
    problems = [Problem(**each) for each in failure.details["problems"]]
    return Invalid("contract", failure.message.partition("\n")[0], problems)


def _path(location: tuple[int | str, ...], value: Json, missing: bool) -> str:
    """Convert pydantic's location to a JSON path, dropping the names of union members."""
    path = "$"
    for count, step in enumerate(location, 1):
        try:
            value = value[step]
        except (LookupError, TypeError):
            if not (missing and count == len(location)):
                continue
        path += f"[{step}]" if isinstance(step, int) else f".{step}"
    return path


def _checkable(annotation: Any, enclosing: tuple[object, ...] = ()) -> Any:
    """Replace each `typing.TypedDict` with that of `typing_extensions`, which pydantic needs on 3.11."""
    if sys.version_info >= (3, 12) or annotation in enclosing:
        return annotation
    if is_typeddict(annotation):
        return _rebuilt_typed_dict(annotation, (*enclosing, annotation))
    members = get_args(annotation)
    replaced = tuple(_checkable(member, enclosing) for member in members)
    if all(new is old for new, old in zip(replaced, members, strict=True)):
        return annotation
    origin: Any = Union if isinstance(annotation, UnionType) else get_origin(annotation)
    return origin[replaced if len(replaced) > 1 else replaced[0]]


def _rebuilt_typed_dict(original: Any, enclosing: tuple[object, ...]) -> Any:
    fields = {}
    for name, hint in get_type_hints(original, include_extras=True).items():
        fields[name] = _checkable(hint, enclosing)
        if name in original.__optional_keys__ and get_origin(hint) not in (Required, NotRequired):
            fields[name] = NotRequired[fields[name]]
    make: Any = typing_extensions.TypedDict
    return make(original.__name__, fields)
