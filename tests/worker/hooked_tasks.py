"""Tasks with middleware and hooks, which note what happens in the worker's folder."""

import asyncio
import os
import threading
from contextvars import ContextVar
from pathlib import Path

import turnout

tenant = ContextVar("tenant")
local = threading.local()
loops = []


def note(text):
    with Path("notes").open("a") as notes:
        notes.write(f"{text}\n")


@turnout.on_startup
def first():
    if os.environ.get("BREAK_STARTUP"):
        raise ConnectionError("no cache")
    note(asyncio.run(asyncio.sleep(0, "sync start")))


@turnout.on_startup
async def second():
    loops.append(asyncio.get_running_loop())
    note("async start")


@turnout.on_shutdown
def last():
    note("sync end")


@turnout.on_shutdown
async def before_last():
    note(f"async end {asyncio.get_running_loop() in loops}")


@turnout.middleware
def per_thread(attempt):
    local.connection = attempt.task
    yield
    attempt.ctx.log(f"{local.connection} gave {attempt.result}")


@turnout.middleware
async def per_tenant(attempt):
    tenant.set(attempt.input)
    yield


@turnout.task
def on_thread():
    return [local.connection, tenant.get()]


@turnout.task
async def on_loop():
    return [asyncio.get_running_loop() in loops, tenant.get()]
