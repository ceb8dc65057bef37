"""The tasks that the workers of test_crashes.py import. Files in the worker's folder are their signals."""

import time
from pathlib import Path

from turnout import task


@task
def echo(input):
    return input


@task
def hold(name):
    """Says that it has started, and blocks until the test lets it go."""
    with Path(f"{name}.started").open("a") as starts:
        starts.write("+")
    while not Path(f"{name}.go").exists():
        time.sleep(0.01)
    return name


@task
async def hold_the_loop(name):
    return hold(name)


@task
async def count(input):
    """Notes each call, so that a test can tell whether a step ran again."""
    with Path("calls").open("a") as calls:
        calls.write(f"{input['run']} {input['steps']}\n")
    return {**input, "steps": input["steps"] + 1}


@task
def number(text):
    return {"value": float(text)}


@task
async def complain(message, ctx):
    ctx.log(message)
    raise ValueError(message)
