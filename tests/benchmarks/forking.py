"""A process of its own for each measurement, so that no thread, pool or singleton outlives one."""

import asyncio
import gc
import multiprocessing
import os
import sys
import traceback

import uvloop

# Forking spares each process the seconds that the systems take to import.
FORK = multiprocessing.get_context("fork")


class Failed(Exception):
    pass


def apart(function, *arguments):
    receiver, sender = FORK.Pipe(duplex=False)
    process = FORK.Process(target=_answer, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        raise Failed from None
    finally:
        process.join()


def run_loop(coroutine, setup):
    """Leaves the loop open: closing it would wait for the peers' threads, which end with the process."""
    gc.freeze()  # No system should pay to scan the modules of the others, which the fork brought along.
    loop = uvloop.new_event_loop() if setup.uvloop else asyncio.new_event_loop()
    return loop.run_until_complete(coroutine)


def _answer(sender, function, arguments):
    try:
        sender.send(function(*arguments))
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)
