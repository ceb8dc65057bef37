"""The task that the workers of test_throttled_workers.py import."""

import asyncio
import os
import time
from pathlib import Path

from turnout import task


@task
async def visit(input):
    """The first three wait for each other, so the limit is surely reached."""
    began, starts = time.time(), Path("starts")
    with starts.open("a") as file:
        file.write("+")
    await asyncio.sleep(0.02)
    while starts.stat().st_size < 3:
        await asyncio.sleep(0.02)
    return {"pid": os.getpid(), "began": began, "ended": time.time()}
