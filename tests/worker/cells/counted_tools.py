"""Tools that leave a line in a file each time that they are entered."""

import asyncio
from pathlib import Path

from turnout import task


def count(name):
    with Path("entered").open("a") as file:
        print(name, file=file)
    return name


task(name="step", tool=True)(count)
task(name="pay", tool="ask")(count)


@task(tool=True)
async def hang(name):
    count(name)
    await asyncio.Future()
