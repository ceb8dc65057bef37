"""An ordinary small project, for the pytest plugin."""

import threading
from contextvars import ContextVar
from datetime import date

from pydantic import BaseModel

import turnout
from turnout import Fatal, Retry, task

events = []
tenant = ContextVar("tenant", default=None)


class Receipt(BaseModel):
    order_id: int
    day: date


@turnout.middleware
def record(attempt):
    events.append(f"{attempt.task} {attempt.ctx.attempt}")
    yield


@turnout.on_startup
async def connect():
    events.append("connect")


@turnout.on_shutdown
def disconnect():
    events.append("disconnect")


@task(retry={"attempts": 3, "delay": "1h"}, retry_on=ConnectionError)
def charge(order_id: int, card: str, ctx) -> int:
    if card == "stolen":
        raise Fatal("declined")
    if card == "broken" or (card == "flaky" and ctx.attempt == 1):
        raise ConnectionError("no gateway")
    send_receipt.enqueue(order_id, date(2030, 1, 31))
    return threading.get_ident()


@task(queue="mail")
async def send_receipt(order_id: int, day: date, urgent: bool = False) -> Receipt:
    return Receipt(order_id=order_id, day=day)


@task
def export(rows: list[str], ctx) -> int:
    ctx.log("exporting")
    ctx.progress(len(rows), len(rows), "rows")
    ctx.attach("rows.txt", "\n".join(rows).encode())
    seen = ctx.memory.get("exports", "count")
    return ctx.memory.set("exports", "count", (seen.value or 0) + 1, revision=seen.revision).revision


@task
async def count_exports(ctx):
    return (await ctx.memory.get("exports", "count")).value


@task
def poll():
    raise Retry(after="1m", counted=False)


@task
def wait_for_receipt() -> Receipt:
    return send_receipt.enqueue(1, date(2030, 1, 31)).result()


@task
def swap_tenant(name):
    before = tenant.get()
    tenant.set(name)
    return before


@task(unique="{{ input }}")
def reindex(customer: str):
    return customer


@task(debounce={"key": "{{ input.id }}", "delay": "30s"})
def save(id: int, text: str):
    return text


@task(ordered_by="{{ input.account }}")
def post(account: str, cents: int, ctx):
    if cents < 0 and ctx.attempt == 1:
        raise Retry(after="1h")
    return cents


def checkout(order_id, card="good"):
    return charge.enqueue(order_id, card)
