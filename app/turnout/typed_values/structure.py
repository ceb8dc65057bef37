"""The parts of a Python value, and which of a model's fields its JSON can leave out."""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel, RootModel
from pydantic.fields import FieldInfo

Path: TypeAlias = tuple[object, ...]
LeavesOut: TypeAlias = Callable[[str, FieldInfo, object], bool]
"""Whether to leave out an unset field, given its name, its declaration and its value."""


def parts(value: object) -> Mapping[Any, object] | None:
    """Return a value's members by field, key or index, or None if it has none."""
    if isinstance(value, BaseModel):
        fields = {name: each for name, each in vars(value).items() if name in type(value).model_fields}
        return fields | (value.model_extra or {})
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return value
    return dict(enumerate(value)) if isinstance(value, list | tuple | deque) else None


def leaves(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    """Yield each key, and each part that has no members of its own, with its path."""
    members = dict(enumerate(value)) if isinstance(value, set | frozenset) else parts(value)
    if members is None:
        yield path, value
        return
    for key, member in members.items():
        yield path, key
        yield from leaves(member, (*path, key))


def left_out(model: BaseModel, leaves_out: LeavesOut) -> list[str]:
    return [
        name
        for name, field in type(model).model_fields.items()
        if name not in model.model_fields_set and leaves_out(name, field, getattr(model, name, None))
    ]


def exclusions(value: object, leaves_out: LeavesOut) -> dict[Any, Any]:
    """Return the unset fields at every depth, as pydantic's `exclude` takes them."""
    if isinstance(value, RootModel):
        return exclusions(value.root, leaves_out)
    members = (parts(value) or {}).items()
    found: dict[Any, Any] = {key: inner for key, each in members if (inner := exclusions(each, leaves_out))}
    return found | dict.fromkeys(left_out(value, leaves_out), True) if isinstance(value, BaseModel) else found


def has_fixed_default(name: str, field: FieldInfo, value: object) -> bool:
    """Whether the reader would fill in this same value. A new id or the time of day would be another."""
    if field.default_factory is None:
        return value is field.default or (value == field.default) is True
    if isinstance(value, BaseModel) and field.default_factory is type(value):
        return len(left_out(value, has_fixed_default)) == len(parts(value) or ())
    if field.default_factory_takes_validated_data or not isinstance(value, list | dict | set | tuple | deque):
        return False
    return not value and field.get_default(call_default_factory=True) == value
