"""The tasks of the stored runs. A stored cell is held to their contracts, so those must stay as they are."""

from turnout import task


@task(tool=True, retry_safe=True)
def double(number: int) -> int:
    return number * 2


@task(tool="ask")
def pay(amount: int) -> str:
    return f"paid {amount}"
