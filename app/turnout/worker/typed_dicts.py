"""On Python 3.11 pydantic refuses `typing.TypedDict`, and accepts only the one from `typing_extensions`."""

import sys
from types import UnionType
from typing import Any, NotRequired, Required, Union, get_args, get_origin, get_type_hints, is_typeddict

import typing_extensions


def checkable(annotation: Any, enclosing: tuple[object, ...] = ()) -> Any:
    """The same annotation, with an equal stand-in for each TypedDict that pydantic would refuse."""
    if sys.version_info >= (3, 12) or annotation in enclosing:
        return annotation
    if is_typeddict(annotation):
        return _stand_in(annotation, (*enclosing, annotation))
    members = get_args(annotation)
    replaced = tuple(checkable(member, enclosing) for member in members)
    if all(new is old for new, old in zip(replaced, members, strict=True)):
        return annotation
    origin: Any = Union if isinstance(annotation, UnionType) else get_origin(annotation)
    return origin[replaced if len(replaced) > 1 else replaced[0]]


def _stand_in(original: Any, enclosing: tuple[object, ...]) -> Any:
    fields = {}
    for name, hint in get_type_hints(original, include_extras=True).items():
        fields[name] = checkable(hint, enclosing)
        if name in original.__optional_keys__ and get_origin(hint) not in (Required, NotRequired):
            fields[name] = NotRequired[fields[name]]
    make: Any = typing_extensions.TypedDict
    return make(original.__name__, fields)
