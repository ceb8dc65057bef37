"""Ids as callers send them. One that has the wrong shape names nothing."""

import re

from turnout.errors import Invalid, NotFound
from turnout.store.batch import no_such_run
from turnout.values import clean

_UUID = r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
is_uuid = re.compile(_UUID).fullmatch
_step = re.compile(rf"({_UUID})\.([0-9]{{1,9}})").fullmatch


def run_id(given: str) -> str:
    if not is_uuid(id := given.lower()):
        raise no_such_run(given)
    return id


def step_id(given: str) -> tuple[str, int]:
    """A step's run and number. Work has the id of its step."""
    if not (match := _step(given.lower())):
        raise no_such_work(given)
    return match[1], int(match[2])


def no_such_work(id: str) -> NotFound:
    return NotFound("work_not_found", f"There is no open work with the id {clean(id, 100)}.")


def bad_cursor() -> Invalid:
    return Invalid("invalid_cursor", "The cursor is not one that this list gave as next_cursor.")


def number_cursor(cursor: str | None, default: int) -> int:
    if cursor is None:
        return default
    if not re.fullmatch(r"[0-9]{1,9}", cursor):
        raise bad_cursor()
    return int(cursor)


def serial_cursor(cursor: str | None) -> int | None:
    """For a column of 64 bits, where `number_cursor` is for one of 32."""
    if cursor is None:
        return None
    if not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise bad_cursor()
    return int(cursor)


def uuid_cursor(cursor: str | None) -> str | None:
    if cursor is not None and not is_uuid(cursor):
        raise bad_cursor()
    return cursor
