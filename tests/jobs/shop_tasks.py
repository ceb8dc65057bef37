from datetime import date

from pydantic import BaseModel

from turnout import task


class Receipt(BaseModel):
    order: int
    on: date


@task
def send(order: int, email: str, on: date = date.min) -> Receipt:
    return Receipt(order=order, on=on)


@task(throttle={"key": "n-{{ input + 0 }}", "concurrency": 5})
async def divide(number: int, by: int = 1) -> int:
    return number // by


@task
def fan_out(count: int) -> list[str]:
    return [job.id for job in divide.enqueue_many(range(count))]


@task
async def nested(number: int) -> int:
    return await (await divide.aenqueue(number, by=2)).aresult()
