"""Tasks that misuse their process, and well-behaved ones to run beside them. Files are their signals."""

import asyncio
import contextvars
import ctypes
import io
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
from pathlib import Path

from turnout import Conflict, task

user = contextvars.ContextVar("user", default=None)


def note_start(name):
    with Path(f"{name}.started").open("a") as starts:
        starts.write("+")


def await_go(name):
    note_start(name)
    while not Path(f"{name}.go").exists():
        time.sleep(0.01)


@task
def pid():
    return os.getpid()


@task(process=True)
def own_pid():
    return os.getpid()


@task
def hold(name):
    await_go(name)
    return os.getpid()


@task
async def hold_async(name):
    note_start(name)
    while not Path(f"{name}.go").exists():
        await asyncio.sleep(0.01)
    return os.getpid()


@task
async def nap(name):
    """Needs a quarter of a second of a working loop."""
    note_start(name)
    for _ in range(25):
        await asyncio.sleep(0.01)


@task
def crash(how, ctx):
    ctx.log("last words")
    await_go("crash")
    os._exit(7) if how == "exit" else ctypes.string_at(0)


@task
def hang(name):
    note_start(name)
    threading.Event().wait()


@task
def hold_the_gil(seconds):
    await_go("gil")
    ctypes.PyDLL(None).sleep(seconds)


@task
def backtrack():
    await_go("gil")
    re.match(r"(a+)+$", "a" * 60 + "!")


@task
async def block_the_loop():
    while not Path("b.started").exists():
        await asyncio.sleep(0.01)
    time.sleep(60)


@task
async def without_yielding(what):
    if what == "block":
        time.sleep(60)
    if what == "exit":
        os._exit(1)
    return "x" * what


@task
def use_multiprocessing():
    with multiprocessing.Pool(2) as pool:
        squares = pool.map(abs, [-1, -2])
    (child := multiprocessing.Process(target=time.sleep, args=[60])).start()
    while child.is_alive():
        child.terminate()
        child.join(0.1)
    return [*squares, child.exitcode]


@task
def fork_and_return():
    return os.waitpid(child, 0)[1] if (child := os.fork()) else "the child's"


@task
def signal_own_group():
    os.killpg(0, signal.SIGTERM)
    os.killpg(0, signal.SIGINT)


@task
async def stop_the_loop():
    asyncio.get_running_loop().stop()
    await asyncio.sleep(0.01)


@task
async def cancel_all_others():
    for other in asyncio.all_tasks() - {asyncio.current_task()}:
        other.cancel()


@task
async def cancel_itself():
    asyncio.current_task().cancel()
    await asyncio.sleep(0)


@task
async def exit_in_a_subtask():
    async def leave():
        sys.exit(3)

    await asyncio.create_task(leave())


@task
def swap_user():
    before = user.get()
    user.set("reviewer-1")
    return before


@task
def use_storage(ctx):
    Path("on-disk").write_bytes(b"path")
    sources = {"a": b"bytes", "b": Path("on-disk"), "c": io.BytesIO(b"file")}
    read = [ctx.read_artifact(ctx.attach(name, one).digest).decode() for name, one in sources.items()]
    ctx.memory.set("notes", "k", {"n": 2**70})
    try:
        ctx.memory.set("notes", "k", 0, revision=9)
    except Conflict as refusal:
        return [*read, ctx.memory.get("notes", "k").value, refusal.code]
