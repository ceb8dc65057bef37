"""A task that writes down when each of its attempts begins and ends."""

import time
from pathlib import Path

from turnout import task


def note(account, line):
    with Path(f"account-{account}.log").open("a") as file:
        file.write(f"{line}\n")


@task(ordered_by="{{ input.account }}", retry={"attempts": 10, "delay": "20ms"}, retry_safe=True)
def post(account: int, number: int, ctx) -> None:
    note(account, f"{number} {ctx.attempt} began")
    time.sleep(0.02)
    note(account, f"{number} {ctx.attempt} ended")
    if (account + number) % 9 == 0 and ctx.attempt == 1:
        raise ConnectionError("The ledger is away.")
