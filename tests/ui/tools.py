"""What the worker of these tests offers to cells."""

from pydantic import BaseModel

from turnout import task


class Charge(BaseModel):
    order: str
    cents: int


@task(tool="ask")
def refund(charge: Charge) -> str:
    return f"refunded {charge.cents}"
