"""Tasks that say what is to follow their failures."""

import asyncio
import builtins
import os
from datetime import timedelta

from turnout import Fatal, Retry, WorkFailed, task

FOUR = {"attempts": 4, "delay": 0}


@task(retry=FOUR)
def give_up(how):
    raise Fatal("declined") if how == "fatal" else WorkFailed("declined", retryable=False)


@task(retry={"delay": 0}, retry_on=[OSError])
def picky(error):
    raise getattr(builtins, error)


@task(retry=FOUR, retry_on=ConnectionError)
async def in_a_group(error):
    async def fail():
        raise Fatal if error == "Fatal" else getattr(builtins, error)

    async with asyncio.TaskGroup() as group:
        group.create_task(fail())


@task
def ask(until, ctx):
    if ctx.attempt < until:
        raise Retry("not ready", after=0)
    return ctx.attempt


@task(retry={"attempts": 2, "delay": "1h"}, retry_on=KeyError)
def ask_despite_the_rule():
    raise Retry(after=timedelta(seconds=-1))


@task
def ask_later():
    raise Retry(after="2h", counted=False)


@task(retry=FOUR)
def ask_badly():
    raise WorkFailed("busy", retry_after="soon")


@task(retry=FOUR, retry_on=ConnectionError, timeout=0.05)
async def slow():
    await asyncio.Event().wait()


@task(retry=FOUR, retry_on=ConnectionError, retry_safe=True, timeout=0.05)
async def slow_and_safe():
    await asyncio.Event().wait()


@task(retry=FOUR, retry_on=ConnectionError, process=True)
def crash():
    os._exit(3)
