"""A task for each feature of the job queue. Each gives back what it was given, and does nothing else."""

import logging
from dataclasses import dataclass
from datetime import date

import procrastinate.testing
from pydantic import BaseModel

from turnout import task

log = logging.getLogger(__name__)
app = procrastinate.App(connector=procrastinate.testing.InMemoryConnector())


class Line(BaseModel):
    sku: str
    count: int
    price: float
    due: date
    note: str | None = None


class Order(BaseModel):
    number: int
    lines: list[Line]


@dataclass
class Row:
    sku: str
    count: int
    price: float
    due: date


@task
def plain(value):
    return value


@task
def signature(number: int, email: str, urgent: bool = False) -> int:
    return number


@task
def model(order: Order) -> Order:
    return order


@task
def rows(rows: list[Row]) -> list[Row]:
    return rows


@task(unique="{{ input }}")
def unique(number: int) -> int:
    return number


@task(debounce={"key": "{{ input }}", "delay": 0.05, "max_delay": "1m"})
def debounced(number: int) -> int:
    return number


@task(ordered_by="{{ input.account }}")
def ordered(number: int, account: int) -> int:
    return number


@task(retry={"attempts": 2, "delay": 0})
def retried(number: int, ctx) -> int:
    if ctx.attempt == 1:
        raise RuntimeError("The first attempt always fails.")
    return number


@task(timeout="1m")
def timed(number: int) -> int:
    return number


@task
def logs(lines: int) -> int:
    for line in range(lines):
        log.info("Line %d", line)
    return lines


@task
def progresses(times: int, ctx) -> int:
    for done in range(times):
        ctx.progress(done + 1, times)
    return times


@task(process=True)
def isolated(number: int) -> int:
    return number


@app.task(name="adopted")
def adopted(number):
    return number
