"""Tasks that log and report progress. Each waits for a file in the worker's folder before it goes on."""

import asyncio
import logging
import os
import time
from pathlib import Path

import aiohttp

from turnout import task

logging.basicConfig(format="own handler: %(message)s")
logging.getLogger("shop.quiet").setLevel(logging.ERROR)
log = logging.getLogger("shop")


def await_file(name):
    while not Path(f"{name}.go").exists():
        time.sleep(0.01)


@task
def talk(end, ctx):
    log.debug("a detail")
    log.info("first, with %s", os.environ.get("TURNOUT_SECRET_KEY"))
    logging.getLogger("shop.quiet").warning("turned down")
    aiohttp.log.client_logger.info("chatter")
    aiohttp.log.client_logger.warning("a library's warning")
    while not (Path(f"{end}.go").exists() or ctx.cancelled):
        time.sleep(0.01)
    ctx.log("last")
    if end == "crash":
        os._exit(3)
    if end == "raise":
        log.info("%d", "no number")
        raise ValueError("no")


@task
async def chat(number):
    for line in range(100):
        log.info("%d: %d", number, line)
        await asyncio.sleep(0.01)


@task
def speak_twice(_, ctx):
    ctx.log(f"attempt {ctx.attempt}")
    if ctx.attempt == 1:
        os._exit(3)
    await_file("speak_twice")


@task
def count(name, ctx):
    for done in range(50_001):
        ctx.progress(done, 100_000, "rows \x1b[2J\0" + "n" * 500)
    await_file(name)
    ctx.progress(99_999.5, 100_000)
    ctx.progress(100_000, 100_000)


@task
async def count_without_yielding(_, ctx):
    while not Path("blocking.go").exists():
        ctx.progress(1)
        ctx.progress(2)
