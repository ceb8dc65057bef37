"""What all records share: names, bounds, pages and errors."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from turnout import limits
from turnout.errors import Problem

T = TypeVar("T")

RunStatus = Literal["running", "paused", "completed", "failed", "cancelled"]
WorkStatus = Literal["available", "claimed", "delayed", "throttled", "paused"]
Role = Literal["viewer", "agent", "approver", "app", "admin"]

Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
LeaseSeconds = Annotated[float, Meta(ge=1, le=limits.LEASE_SECONDS)]
WaitSeconds = Annotated[float, Meta(ge=0, le=limits.LONG_POLL_SECONDS)]
VersionNumber = Annotated[int, Meta(ge=1, le=999_999_999)]
Labels = Annotated[dict[Name, Name], Meta(max_length=32)]
Moment = Annotated[datetime, Meta(tz=True)]
Priority = Annotated[int, Meta(ge=-limits.PRIORITY, le=limits.PRIORITY)]


class Request(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A body that callers send. A key that it does not know is an error."""


class Page(Struct, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class BulkAnswer(Page[T]):
    """All the items of a bulk call. Those in `without_values` did not fit whole: read each by its id."""

    without_values: list[str] = []


class ProblemDocument(Struct):
    """An error, as RFC 9457 describes. `code` is stable; `errors` lists each place that is wrong."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    errors: list[Problem] = []
