"""What the server and the worker share as processes: logging, signals, and the event loop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Coroutine
from typing import Any

import uvloop


class Stopping:
    """The first SIGTERM or Ctrl-C asks for a clean stop, and the second for a quick one."""

    def __init__(self) -> None:
        self.asked = asyncio.Event()
        self.hurried = asyncio.Event()
        self._signals = 0
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal)

    def _on_signal(self) -> None:
        self._signals += 1
        self.asked.set()
        if self._signals > 1:
            self.hurried.set()


def log_to_stderr(level: int = logging.INFO) -> None:
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", datefmt="%F %T"
    )
    logging.getLogger("turnout").setLevel(level)
    # In an outage these report every try, with a traceback. Turnout reports it once.
    for noisy in ("psycopg", "procrastinate"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)


def run_loop(main: Coroutine[Any, Any, None]) -> None:
    # Imports leave many objects that never die, and a batch makes many that die together.
    gc.freeze()
    gc.set_threshold(20_000)
    uvloop.run(main)
