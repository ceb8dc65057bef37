"""What `/health` and `turnout doctor` report."""

from typing import Literal

from msgspec import Struct


class Health(Struct):
    status: Literal["ok"]
    version: str


class Finding(Struct):
    """A `fault` stops work or risks data. A `warning` may be what its owner wants."""

    check: str
    status: Literal["ok", "warning", "fault"]
    message: str
