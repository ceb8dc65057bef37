"""Writing a typed value as JSON. pydantic has several ways to; the first that reads back equal is taken."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass, replace
from datetime import date
from enum import Enum
from functools import lru_cache, partial
from typing import Any, Literal, get_args, get_origin

import msgspec
from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic.dataclasses import is_pydantic_dataclass
from pydantic.fields import FieldInfo

from turnout import values
from turnout.typed_values.losses import (
    BYTES,
    BYTES_ADVICE,
    Comparison,
    Loss,
    inherent_loss,
    refuse_certain_losses,
)
from turnout.typed_values.structure import (
    LeavesOut,
    Path,
    exclusions,
    has_fixed_default,
    leaves,
    members_of,
    parts,
)
from turnout.values import Json, Value

ANY: TypeAdapter[Any] = TypeAdapter(Any)


def argument(value: object, adapter: TypeAdapter[Any], what: str, needed: Collection[str] = ()) -> Value:
    """Encode a value so that `adapter` reads back the same value, or else what it would convert it to.

    Fields whose names are `needed` are written even if unset. Raises `ValidationError` for a misfit.
    """
    with _refusing(what):
        refuse_certain_losses(value, ())
        with suppress(Loss):
            return values.submitted(_input(value, adapter, (), needed), what)
        converted = adapter.validate_python(value)
        if converted is not value:
            with suppress(Loss):  # As it was given, so that each validator runs once.
                form = partial(_untyped, value, (), as_result=False)
                check = _checker(converted, adapter.validate_json, Comparison(_never), ())
                return values.submitted(check(form), what)
        return values.submitted(_input(converted, adapter, (), needed), what)


def exact_argument(value: object, adapter: TypeAdapter[Any], what: str, needed: Collection[str]) -> Value:
    """As `argument`, for a value that must not be validated again as it stands."""
    with _refusing(what):
        refuse_certain_losses(value, ())
        return values.submitted(_input(value, adapter, (), needed), what)


def check_readable(value: object, adapter: TypeAdapter[Any]) -> None:
    """Raises `ValidationError` if the value's JSON does not fit the annotation."""
    text = _dumper(value, adapter, lambda name, field, default: default is None)(by_alias=False)
    adapter.validate_json(values.dumps(text), by_alias=False, by_name=True)


def result(value: object, adapter: TypeAdapter[Any], what: str) -> Value:
    """Encode a result that `adapter` has validated."""
    with _refusing(what):
        return values.submitted(_result(value, adapter, ()), what)


def without_annotation(value: object, what: str, *, as_result: bool) -> Value:
    with _refusing(what):
        return values.submitted(_untyped(value, (), as_result=as_result), what)


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except Loss as loss:
        raise loss.refusal(what) from None
    except RecursionError:
        raise Loss("a part that holds itself, or that is nested too deeply", ()).refusal(what) from None


def _input(
    value: object, adapter: TypeAdapter[Any], path: Path, needed: Collection[str] = (), tags: bool = False
) -> Json:
    """Dump an input. With `tags`, a model's constant fields are written even if unset, for unions."""

    def leaves_out(name: str, field: FieldInfo, default: object) -> bool:
        wanted = name in needed or field.alias in needed or (tags and _is_tag(field))
        return not wanted and has_fixed_default(name, field, default)

    check = _checker(value, adapter.validate_json, Comparison(leaves_out), path)
    dump = _dumper(value, adapter, leaves_out)
    attempts = [partial(check, partial(dump, by_alias=by_alias)) for by_alias in (True, False)]
    if not tags:
        attempts.append(partial(_input, value, adapter, path, needed, tags=True))
    return _first(attempts)


def _result(value: object, adapter: TypeAdapter[Any], path: Path) -> Json:
    """Dump a result as pydantic does, with aliases and computed fields, unless that loses something."""
    try:
        shown = adapter.dump_python(value, mode="json", by_alias=True, warnings=False)
    except (TypeError, ValueError) as error:
        raise _cause_of(value, path, error) from None
    with suppress(TypeError, ValueError):
        if shown == value or adapter.validate_json(values.dumps(shown)) == value:
            return shown
    comparison = Comparison(_never, partial(_untyped, as_result=True))
    # `count: int = None` is common, and null would not be read back.
    dump = _dumper(value, adapter, lambda name, field, default: default is None)
    by_name = partial(adapter.validate_json, by_alias=False, by_name=True)
    _first(
        partial(_checker(value, read, comparison, path), partial(dump, by_alias=by_alias))
        for by_alias, read in ((False, by_name), (True, adapter.validate_json))
    )
    return shown


def _untyped(value: Any, path: Path, *, as_result: bool) -> Json:
    """Dump a value that has no annotation. Each part must be one that its own type can read back."""
    kind: type = type(value)
    if value is None or kind in (int, bool) or (kind is str and value.isascii()):
        return value
    if kind is float and math.isfinite(value):
        return value
    if kind is date:
        return value.isoformat()
    inner = partial(_untyped, as_result=as_result)
    if isinstance(value, BYTES):
        raise Loss("bytes, with no annotation that says how they are to be read", path, BYTES_ADVICE)
    if loss := inherent_loss(value, path):
        raise loss
    if isinstance(value, Enum):
        return inner(value.value, path)
    if kind is str:
        return value
    if isinstance(value, msgspec.Raw):
        return msgspec.json.decode(value)
    if isinstance(value, BaseModel) or is_pydantic_dataclass(kind):
        adapter = _adapter_of(kind)
        refuse_certain_losses(value, path)
        return _result(value, adapter, path) if as_result else _input(value, adapter, path, tags=True)
    if isinstance(value, msgspec.Struct) or hasattr(value, "__attrs_attrs__"):
        kept = (bytes, bytearray, memoryview)
        return inner(msgspec.to_builtins(value, builtin_types=kept, enc_hook=partial(inner, path=path)), path)
    members = members_of(value)
    if members is None:
        return _scalar(value, _adapter_of(kind), path)
    if is_dataclass(value) and not as_result:  # A result is read as JSON, which has every field.
        _check_init_fields(value, path)
    forms = [inner(member, (*path, key)) for key, member in members.items()]
    if isinstance(value, Collection) and not isinstance(value, Mapping):
        return forms
    written = dict(zip((_key(key, path) for key in members), forms, strict=True))
    if len(written) < len(forms):
        raise Loss("two keys that are the same once they are text", path)
    return written


def _check_init_fields(value: Any, path: Path) -> None:
    """Raise `Loss` unless a dataclass's `__init__` restores the fields that it does not take."""
    left_behind = [field for field in fields(value) if not field.init]
    if not left_behind:
        return
    try:
        rebuilt = replace(value)
    except Exception:
        finding = "a field with init=False, in a dataclass that cannot be built again from its other fields"
        raise Loss(finding, (*path, left_behind[0].name)) from None
    for field in left_behind:
        ours, theirs = (getattr(each, field.name, None) for each in (value, rebuilt))
        try:
            Comparison(_never).check(ours, theirs, path)
        except Loss:
            raise Loss("a field with init=False, which would be left behind", (*path, field.name)) from None


def _key(key: object, path: Path) -> str:
    form = _untyped(key, path, as_result=True)
    if type(form) not in (str, int, float):
        raise Loss(f"a key of type {type(key).__name__}, which JSON cannot hold", path, "Make it text.")
    return str(form)


def _scalar(value: object, adapter: TypeAdapter[Any], path: Path) -> Json:
    form = partial(msgspec.to_builtins, value, enc_hook=partial(ANY.dump_python, mode="json"))
    return _checker(value, adapter.validate_json, Comparison(_never), path)(form)


@lru_cache(maxsize=1024)
def _adapter_of(kind: type) -> TypeAdapter[Any]:
    """Return the adapter for the class, or else for the nearest of its bases that pydantic knows."""
    for base in kind.__mro__:
        with suppress(PydanticUserError):
            return TypeAdapter(base)
    return ANY


def _dumper(value: object, adapter: TypeAdapter[Any], leaves_out: LeavesOut) -> Callable[..., Json]:
    exclude = exclusions(value, leaves_out) or None
    return partial(adapter.dump_python, value, mode="json", exclude=exclude, round_trip=True, warnings=False)


def _checker(
    value: object, read: Callable[[str], object], comparison: Comparison, path: Path
) -> Callable[[Callable[[], Json]], Json]:
    """Return a function that makes one JSON form of the value, and raises `Loss` unless it reads back."""

    def check(write: Callable[[], Json]) -> Json:
        try:
            form = write()
            comparison.check(value, read(values.dumps(form)), path)
        except (TypeError, ValueError) as error:
            raise _cause_of(value, path, error) from None
        return form

    return check


def _first(attempts: Iterable[Callable[[], Json]]) -> Json:
    """Return the result of the first attempt that succeeds. If none does, raise the first loss."""
    losses = []
    for attempt in attempts:
        try:
            return attempt()
        except Loss as loss:
            losses.append(loss)
    raise losses[0]


def _cause_of(value: object, path: Path, error: Exception) -> Loss:
    """Return the likeliest cause of an error in writing the value or in reading it back."""
    for place, leaf in leaves(value, path):
        if loss := inherent_loss(leaf, place):
            return loss
    if isinstance(error, ValidationError):
        found = error.errors(include_url=False, include_input=False)[0]
        for step in found["loc"]:  # It also names the members of unions, which are not places.
            if step in (members := parts(value) or {}):
                value, path = members[step], (*path, step)
        return Loss("a value that cannot be read back from its JSON", path, f"{found['msg']}.")
    for place, leaf in leaves(value, path):
        try:
            ANY.dump_python(leaf, mode="json")
        except (TypeError, ValueError):
            return Loss(f"a value of type {type(leaf).__name__}, which cannot be written as JSON", place)
    return Loss("a value that cannot be written as JSON", path, str(error))


def _never(name: str, field: FieldInfo, value: object) -> bool:
    return False


def _is_tag(field: FieldInfo) -> bool:
    """Whether it is a constant, such as those by which a union tells its members apart."""
    return get_origin(field.annotation) is Literal and len(get_args(field.annotation)) == 1
