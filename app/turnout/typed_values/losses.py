"""What JSON would lose of a value, and where. A refusal names types and places, and never quotes a value."""

import inspect
import math
from collections.abc import Iterator

from pydantic import Secret, SecretBytes, SecretStr

from turnout import values
from turnout.errors import Invalid
from turnout.typed_values.structure import Path

BYTES = bytes | bytearray | memoryview
_SECRET_ADVICE = (
    "Inputs and results are stored and shown as plain text. "
    "Let the task look the secret up, or give its get_secret_value()."
)
BYTES_ADVICE = "Put them in a model's field of type pydantic.Base64Bytes, or attach them as an artifact."


class Loss(Exception):
    """`finding` completes "The input has ..."."""

    def __init__(self, finding: str, path: Path, advice: str = "") -> None:
        self.finding, self.path, self.advice = finding, path, advice

    def refusal(self, what: str) -> Invalid:
        place = "$" + "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in self.path)
        message = f"{what} has {self.finding}, at {place}. {self.advice}"
        return Invalid("invalid_json", values.clean(message.strip()))


def inherent_loss(value: object, path: Path) -> Loss | None:
    """Why JSON cannot hold this value, unless a serializer of its owner's says how."""
    if isinstance(value, Secret | SecretStr | SecretBytes):
        return Loss(f"a secret ({type(value).__name__})", path, _SECRET_ADVICE)
    if isinstance(value, str) and value.encode(errors="ignore").decode() != value:
        return Loss("half of a surrogate pair, which is not Unicode text", path)
    if isinstance(value, BYTES) and bytes(value).decode(errors="ignore").encode() != value:
        return Loss("bytes that are not UTF-8 text", path, BYTES_ADVICE)
    return certain_loss(value, path)


def certain_loss(value: object, path: Path) -> Loss | None:
    """Why it is refused under any annotation. Writing an iterator would leave nothing to compare."""
    if isinstance(value, float) and not math.isfinite(value):
        return Loss("NaN or an infinite number, which JSON does not allow", path)
    if isinstance(value, Iterator) or inspect.isawaitable(value):
        return Loss(f"a {type(value).__name__}, which has yet to produce its value", path)
    return None
