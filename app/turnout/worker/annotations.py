"""A task's annotations as its contracts: JSON to the argument, and the return value to JSON."""

import inspect
import math
import sys
from collections import deque
from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal, get_type_hints

import msgspec
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from turnout import values
from turnout.definition.contracts import check_schema
from turnout.errors import Invalid, Problem, TooLarge, TurnoutError
from turnout.tasks import Task
from turnout.values import Json, Value
from turnout.worker.attempts import StepFailed, refused_result
from turnout.worker.outlines import outline
from turnout.worker.typed_dicts import checkable

_PROBLEMS_SHOWN = 20


class Contracts:
    def __init__(self, task: Task) -> None:
        """Raises `Invalid` for an annotation that cannot be checked."""
        self._name = task.name
        self._result = f'The result of task "{task.name}"'
        self._takes_input = task.input is not None
        self._input = _adapter(task, "input", task.input.annotation if task.input else Any)
        self._output = _adapter(task, "return", task.signature.return_annotation)

    def argument(self, input: Value) -> object:
        """The input as the function asks for it. It is the function's own copy."""
        if self._input is None:
            return input.copy() if self._takes_input else None
        try:
            return self._input.validate_json(input.text)
        except ValidationError as error:
            raise _broken(f'The input of task "{self._name}"', error, input.data) from None

    def check(self, input: Value) -> None:
        """Refuse, with `Invalid`, an input that would fail the step."""
        try:
            if self._input is not None:
                self.argument(input)
        except StepFailed as failure:
            problems = [Problem(**each) for each in failure.details["problems"]]
            raise Invalid("contract", failure.message.partition("\n")[0], problems) from None

    def input_schema(self) -> Json:
        return {} if self._input is None else outline(self._input.core_schema)

    def tool_schemas(self) -> tuple[Json, Json]:
        """Of the input and the result. These are strict, so that what a person approves is what runs."""
        takes_nothing = {"type": "object", "properties": {}, "additionalProperties": False}
        given = _json_schema(self._input, "validation") or self.input_schema()
        return given if self._takes_input else takes_nothing, _json_schema(self._output, "serialization")

    def result(self, returned: object) -> Value:
        if returned is None and self._output is None:
            return values.NULL
        if self._output is not None:
            try:
                returned = self._output.validate_python(returned)
            except ValidationError as error:
                raise _broken(self._result, error, returned) from None
        try:
            if self._output is not None:
                returned = _dump(self._output, returned)
            return values.submitted(as_json(returned, self._result), self._result)
        except (Invalid, TooLarge) as refusal:
            raise refused_result(refusal) from None
        except (TypeError, ValueError, RecursionError) as error:
            message = f"{self._result} cannot be written as JSON: {error}"
            raise StepFailed("contract", message, retryable=False) from None


def as_json(value: object, what: str) -> Json:
    """Plain JSON, from a value that may hold models, dataclasses, dates and the like."""
    try:
        return msgspec.to_builtins(value, enc_hook=_dump_untyped)
    except (TypeError, ValueError, RecursionError) as error:
        raise Invalid("invalid_json", f"{what} cannot be written as JSON: {error}") from None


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
        adapter: TypeAdapter[Any] = TypeAdapter(checkable(resolved))
        adapter.rebuild(_types_namespace=names)
    except Exception as error:
        reason = str(error).split("\n")[0]
        raise Invalid(
            "invalid_task",
            f'The {which} annotation of task "{task.name}" cannot be used as a contract: {reason}',
        ) from None
    return adapter


def _json_schema(adapter: TypeAdapter[Any] | None, mode: Literal["validation", "serialization"]) -> Json:
    """Empty where pydantic has none, or gives one that a contract cannot be."""
    try:
        schema = values.submitted(adapter.json_schema(mode=mode), "The schema").data if adapter else {}
    except (PydanticUserError, TurnoutError):
        return {}
    return {} if check_schema(schema) else schema


def _dump(adapter: TypeAdapter[Any], value: object) -> object:
    data = adapter.dump_python(value, mode="json", by_alias=True, warnings="error")
    if b"null" not in msgspec.json.encode(data):
        return data
    # In JSON mode pydantic may write NaN as null. Python mode keeps it, for `values` to refuse by its path.
    kept = adapter.dump_python(value, by_alias=True, warnings=False)
    return kept if _has_nan(kept) else data


def _dump_untyped(value: object) -> object:
    if isinstance(value, Iterator) or inspect.isawaitable(value):
        raise TypeError(f"it has a {type(value).__name__}, which has yet to produce its value.")
    return _dump(_any_adapter(), value)


@cache
def _any_adapter() -> TypeAdapter[Any]:
    return TypeAdapter(Any, config=ConfigDict(ser_json_inf_nan="constants"))


def _has_nan(value: object) -> bool:
    if isinstance(value, float):
        return not math.isfinite(value)
    if isinstance(value, dict):
        return any(map(_has_nan, value.values()))
    return isinstance(value, (list, tuple, set, frozenset, deque)) and any(map(_has_nan, value))


def _broken(what: str, error: ValidationError, value: object) -> StepFailed:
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


def _path(location: tuple[int | str, ...], value: Json, missing: bool) -> str:
    """Pydantic's locations also name the members of unions. Only steps that the value has are kept."""
    path = "$"
    for count, step in enumerate(location, 1):
        try:
            value = value[step]
        except (LookupError, TypeError):
            if not (missing and count == len(location)):
                continue
        path += f"[{step}]" if isinstance(step, int) else f".{step}"
    return path
