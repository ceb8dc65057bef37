"""HTTP statuses as people write them: one, as `404`, or a class, as `4xx`."""

import re
from collections.abc import Collection
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from turnout.definition.wording import show

_CLASS = r"^[1-5](xx|XX)$"


def _status(written: object) -> int | str:
    if isinstance(written, str) and re.fullmatch(_CLASS, written):
        return written.lower()
    if isinstance(written, int | float) and written in range(100, 600):
        return int(written)
    raise ValueError(f"{show(written)} is not a status. Write a number, as in 404, or a class, as in 4xx")


def is_among(status: int, listed: Collection[int | str]) -> bool:
    return status in listed or f"{status // 100}xx" in listed


Status = Annotated[
    int | str,
    PlainValidator(_status),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "integer", "minimum": 100, "maximum": 599},
                {"type": "string", "pattern": _CLASS},
            ]
        }
    ),
]
