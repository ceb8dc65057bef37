"""What `turnout worker --import` loads."""

import time

from tests.benchmarks import payloads
from turnout import task


@task
async def hop(value):
    return payloads.hop(value)


@task
def hop_in_thread(value):
    return payloads.hop(value)


@task
async def second_time(value, ctx):
    """Fails once, and then says when it ran."""
    if ctx.attempt == 1:
        raise RuntimeError("The first attempt always fails.")
    return time.time()


@task
async def tell_time():
    return time.time()


@task(tool=True)
async def hop_tool(value):
    return payloads.hop(value)
