"""Ids as callers send them. One that has the wrong shape names nothing."""

import re

from turnout.errors import NotFound
from turnout.store.write.loader import no_such_run
from turnout.values import clean

UUID = r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
is_uuid = re.compile(UUID).fullmatch
_step = re.compile(rf"({UUID})\.([0-9]{{1,9}})").fullmatch


def run_id(given: str) -> str:
    if not is_uuid(id := given.lower()):
        raise no_such_run(given)
    return id


def step_id(given: str) -> tuple[str, int]:
    """Parse a step's id into its run and number. Work has the id of its step."""
    if not (match := _step(given.lower())):
        raise no_such_work(given)
    return match[1], int(match[2])


def no_such_work(id: str) -> NotFound:
    return NotFound("work_not_found", f"There is no open work with the id {clean(id, 100)}.")
