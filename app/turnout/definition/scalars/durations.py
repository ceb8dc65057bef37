"""Lengths of time as people write them: `500ms`, `30s`, `5m`, `2h`, `7d`, or a number of seconds."""

import re
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from turnout.definition.wording import show

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, None: 1}
_PATTERN = r"^([0-9]+(?:\.[0-9]+)?) ?(ms|s|m|h|d)?$"
_LONGEST = 100 * 365 * 86400


def seconds(written: object) -> float:
    amount = written
    if isinstance(written, str) and (match := re.match(_PATTERN, written.strip())):
        amount = float(match[1]) * _UNITS[match[2]]
    if isinstance(amount, bool) or not isinstance(amount, int | float) or not 0 <= amount <= _LONGEST:
        raise ValueError(
            f"{show(written)} is not a duration. "
            "Write 500ms, 30s, 5m, 2h, 7d or a number of seconds, up to 100 years"
        )
    return float(amount)


Duration = Annotated[
    float,
    BeforeValidator(seconds),
    WithJsonSchema({"anyOf": [{"type": "number", "minimum": 0}, {"type": "string", "pattern": _PATTERN}]}),
]
