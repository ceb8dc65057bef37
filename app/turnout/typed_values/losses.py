"""Finding what JSON would lose of a value, and where. A refusal never quotes the value itself."""

import inspect
import math
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from datetime import datetime, time
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr

from turnout import values
from turnout.errors import Invalid
from turnout.typed_values.structure import ATOMS, SIMPLE, LeavesOut, Path, left_out, members_of, parts

BYTES = bytes | bytearray | memoryview
_SECRET_ADVICE = (
    "Inputs and results are stored and shown as plain text. "
    "Let the task look the secret up, or give its get_secret_value()."
)
BYTES_ADVICE = "Put them in a model's field of type pydantic.Base64Bytes, or attach them as an artifact."
_JSON_TYPES = (str, int, float, list, dict)


class Loss(Exception):
    """A part of a value that would not survive as JSON. `finding` completes "The input has ..."."""

    def __init__(self, finding: str, path: Path, advice: str = "") -> None:
        self.finding, self.path, self.advice = finding, path, advice

    def refusal(self, what: str) -> Invalid:
        place = "$" + "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in self.path)
        message = f"{what} has {self.finding}, at {place}. {self.advice}"
        return Invalid("invalid_json", values.clean(message.strip()))


def inherent_loss(value: object, path: Path) -> Loss | None:
    """Say why JSON cannot hold this value without a custom serializer, or return None."""
    if isinstance(value, Secret | SecretStr | SecretBytes):
        return Loss(f"a secret ({type(value).__name__})", path, _SECRET_ADVICE)
    if isinstance(value, str) and value.encode(errors="ignore").decode() != value:
        return Loss("half of a surrogate pair, which is not Unicode text", path)
    if isinstance(value, BYTES) and bytes(value).decode(errors="ignore").encode() != value:
        return Loss("bytes that are not UTF-8 text", path, BYTES_ADVICE)
    return certain_loss(value, path)


def certain_loss(value: object, path: Path) -> Loss | None:
    """Say why no annotation can carry this value, or return None. Dumping an iterator would use it up."""
    if isinstance(value, float) and not math.isfinite(value):
        return Loss("NaN or an infinite number, which JSON does not allow", path)
    if isinstance(value, Iterator) or inspect.isawaitable(value):
        return Loss(f"a {type(value).__name__}, which has yet to produce its value", path)
    return None


def refuse_certain_losses(value: object, path: Path) -> None:
    """Raise the first `certain_loss` among a value's keys and parts."""
    if (members := members_of(value)) is None:
        if loss := certain_loss(value, path):
            raise loss
        return
    for key, member in members.items():
        if type(key) not in (str, int) and (loss := certain_loss(key, path)):
            raise loss
        if type(member) not in ATOMS or (type(member) is float and not math.isfinite(member)):
            refuse_certain_losses(member, (*path, key))


@dataclass(frozen=True)
class Comparison:
    """Compares a value with what was read back. `leaves_out` picks the fields that must stay unset.

    With `as_json`, a part with no type to be read by may arrive as plain JSON, unless that function raises.
    """

    leaves_out: LeavesOut
    as_json: Callable[[object, Path], object] | None = None

    def check(self, given: object, arrived: object, path: Path) -> None:
        """Raise `Loss` at the first place where the two differ."""
        if isinstance(arrived, Iterator):  # as for `Iterable[int]`
            given, arrived = list(given) if isinstance(given, tuple | Iterator) else given, list(arrived)
        ours, theirs = parts(given), parts(arrived)
        if ours is not None and theirs is not None and _same_kind(given, arrived):
            self._check_parts(ours, theirs, path)
            if isinstance(given, BaseModel) and isinstance(arrived, BaseModel):
                self._check_model(given, arrived, path)
        elif ours is None and _equal(given, arrived):
            return
        elif self.as_json and type(arrived) in _JSON_TYPES and type(given) not in _JSON_TYPES:
            self.as_json(given, path)
        else:
            raise inherent_loss(given, path) or _changed(given, arrived, path)

    def _check_parts(self, ours: Mapping[Any, object], theirs: Mapping[Any, object], path: Path) -> None:
        if len(ours) != len(theirs):
            raise Loss(f"{len(ours)} members that would arrive as {len(theirs)}", path)
        changed = (key for key in theirs if key not in ours)
        for key, member in ours.items():
            their_key = key if key in theirs else next(changed)
            if their_key is not key and not (self.as_json and type(key) in (int, float)):
                try:
                    self.check(key, their_key, path)
                except Loss as loss:
                    raise Loss(f"as a key {loss.finding}", path, loss.advice) from None
            arrived = theirs[their_key]
            if not (type(member) is type(arrived) and type(member) in SIMPLE and member == arrived):
                self.check(member, arrived, (*path, key))

    def _check_model(self, given: BaseModel, arrived: BaseModel, path: Path) -> None:
        for name in left_out(given, self.leaves_out):
            if name in arrived.__pydantic_fields_set__:
                raise Loss("an unset field that would arrive set", (*path, name))
        for name, private in (given.__pydantic_private__ or {}).items():
            if not _equal(private, (arrived.__pydantic_private__ or {}).get(name)):
                raise Loss("a private attribute, which would be left behind", (*path, name))


def _same_kind(given: object, arrived: object) -> bool:
    if type(given) is type(arrived):
        return True
    if isinstance(given, BaseModel):  # `Page` and `Page[int]` are one kind
        return isinstance(arrived, BaseModel) and _origin(given) is _origin(arrived)
    if is_dataclass(given):
        return False
    return isinstance(given, type(arrived)) or (isinstance(given, Mapping) and isinstance(arrived, Mapping))


def _origin(model: BaseModel) -> type:
    return model.__pydantic_generic_metadata__["origin"] or type(model)


def _equal(given: object, arrived: object) -> bool:
    if isinstance(given, bool) != isinstance(arrived, bool):
        return False
    if isinstance(given, datetime) and isinstance(arrived, datetime):
        # In the hour that clocks repeat, == calls a time unequal to the same instant in any other zone.
        same_clock = given.replace(tzinfo=None) == arrived.replace(tzinfo=None)
        return same_clock and given.utcoffset() == arrived.utcoffset()
    if isinstance(given, time) and isinstance(arrived, time) and bool(given.tzinfo) != bool(arrived.tzinfo):
        return False
    if (given == arrived) is True:
        return True
    # A class may have no == of its own, or one that gives an array.
    try:
        return type(given) is type(arrived) and pickle.dumps(given) == pickle.dumps(arrived)
    except Exception:
        return False


def _changed(given: object, arrived: object, path: Path) -> Loss:
    ours, theirs = type(given).__name__, type(arrived).__name__
    if ours == theirs or arrived is None:
        advice = "Is it excluded, changed by a validator or a serializer, or more exact than its JSON form?"
        return Loss(f"a value of type {ours} that would arrive changed", path, advice)
    advice = "Annotate it with just that type, or convert it yourself."
    return Loss(f"a value of type {ours} that would arrive as {theirs}", path, advice)
