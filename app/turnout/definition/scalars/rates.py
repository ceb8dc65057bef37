"""Rates as people write them: `5/s`, `100/m`, `1000/h`, `10/30s`."""

import re
from typing import Annotated, NamedTuple

from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from turnout.definition.scalars.durations import seconds

_WORDS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}


class Rate(NamedTuple):
    attempts: int
    seconds: float


def rate(written: str) -> Rate:
    match = re.fullmatch(
        r"\s*([1-9][0-9]{0,8}) ?/ ?([0-9.]*)(ms|s|m|h|d|sec|second|min|minute|hour|day)\s*", written
    )
    if not match or not (window := seconds((match[2] or "1") + _WORDS.get(match[3], match[3]))):
        raise ValueError(
            f"{written!r} is not a rate. Write a whole number per time, as in 5/s, 100/m or 10/30s"
        )
    return Rate(int(match[1]), window)


def _checked(written: object, as_text: ValidatorFunctionWrapHandler) -> object:
    if isinstance(written, str | int | float):
        rate(str(written))
    return as_text(written)


WrittenRate = Annotated[str, WrapValidator(_checked)]
