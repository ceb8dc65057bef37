"""Checked by mypy and by pyright. Each must find an error on just the lines that say so."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, assert_type

from pydantic import BaseModel

import turnout
from turnout import Client, Job, TaskContext, task


class Receipt(BaseModel):
    total: int


@task(retry=5, timeout="2m")
def send(order_id: int, email: str, urgent: bool = False) -> Receipt:
    return Receipt(total=order_id)


@task
async def fetch(url: str, /, *, tries: int = 1) -> bytes:
    return url.encode()


@task
def first(ctx: TaskContext, order_id: int, email: str) -> int:
    return order_id


@task(queue="images")
async def second(input: Receipt, ctx: TaskContext, note: str = "") -> str:
    return note


@task
def third(order_id: int, email: str, ctx: TaskContext) -> int:
    return order_id


@task
def keyword(order_id: int, *, ctx: TaskContext) -> int:
    return order_id


@task
def fifth(a: int, b: str, c: str, d: str, ctx: TaskContext) -> int:
    return a


@task
def only(ctx: TaskContext) -> None: ...


@task
def anything(order_id: Any, email: str) -> None: ...


@task
def spread(*numbers: int, **notes: str) -> int:
    return sum(numbers)


class Shop:
    @staticmethod
    @task
    def count(shelf: str) -> int:
        return 0


async def use(ctx: TaskContext, client: Client) -> None:
    job = send.enqueue(7, email="a@example.com")
    assert_type(job, Job[Receipt])
    assert_type(job.id, str)
    assert_type(job.result(timeout=30), Receipt)
    assert_type(await (await send.aenqueue(7, "a", urgent=True)).aresult(), Receipt)
    assert_type(send.using(delay="5m", queue="mail").using(priority=3).enqueue(7, "a"), Job[Receipt])
    assert_type(turnout.results(send.enqueue_many([{"order_id": 7, "email": "a"}])), list[Receipt])
    assert_type(send.job("id").result(), Receipt)
    assert_type(send(7, "a"), Receipt)
    assert_type(fetch.enqueue("/a", tries=2), Job[bytes])
    assert_type(await fetch("/a"), bytes)
    assert_type(first.enqueue(order_id=7, email="a"), Job[int])
    assert_type(await first.using(priority=1).aenqueue(7, "a"), Job[int])
    assert_type(first(ctx, 7, "a"), int)
    assert_type(second.enqueue(Receipt(total=1), note="a"), Job[str])
    assert_type(await second.aenqueue(input=Receipt(total=1)), Job[str])
    assert_type(third.enqueue(7, email="a"), Job[int])
    assert_type(keyword.enqueue(7), Job[int])
    assert_type(fifth.enqueue(7, "b", "c", d="d"), Job[int])
    assert_type(only.enqueue(), Job[None])
    assert_type(anything.enqueue(7, "a"), Job[None])
    assert_type(spread.enqueue(1, 2, a="b"), Job[int])
    assert_type(Shop.count.enqueue("a"), Job[int])
    assert_type(turnout.enqueue(second, Receipt(total=1)), str)
    client.start(second, Receipt(total=1))
    plain: Callable[[str], Coroutine[Any, Any, bytes]] = fetch
    await asyncio.create_task(fetch("/a"))
    print(plain, send.__name__)

    send.enqueue("7", "a")  # error
    send.enqueue(7)  # error
    send.enqueue(7, "a", hurry=True)  # error
    await send.aenqueue(7, 8)  # error
    send.using(priority="high")  # error
    send.using(dealy="5m")  # error
    send.using(priority=1).enqueue(7)  # error
    send("7", "a")  # error
    fetch.enqueue("/a", 2)  # error
    first.enqueue(7)  # error
    first.enqueue(ctx, 7, "a")  # error
    second.enqueue("a")  # error
    third.enqueue(7, 8)  # error
    only.enqueue(1)  # error
    anything.enqueue("a")  # error
    spread.enqueue("1")  # error
    print(job.result().missing)  # error
    task(retyr=5)  # error
