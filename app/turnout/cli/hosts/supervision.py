"""A worker as the child of a server, so that a task cannot stall or crash the API.

They share a socket. The child sends a line when its tasks are registered. The parent sends the run
to work on, if there is just one, and later a line to ask for a drain. If the socket closes, the child
stops at once.
"""

import asyncio
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from turnout.cli.hosts.lifetime import Stopping
from turnout.errors import Invalid

log = logging.getLogger(__name__)

_LOOK_SECONDS = 1


class ChildWorker:
    def __init__(self, arguments: Sequence[str], *, one_run: bool = False) -> None:
        self._channel, theirs = socket.socketpair()
        mode = f"--supervised={'run' if one_run else 'queues'}"
        with theirs:
            # What tasks print goes to stderr, as stdout may be carrying a run's output.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "turnout", "worker", mode, *arguments],
                stdin=theirs.fileno(),
                stdout=2,
            )

    def await_ready(self) -> None:
        with suppress(ConnectionResetError):  # It ended with a line of ours unread.
            if self._channel.recv(1):
                return
        raise Invalid("worker_failed", "The worker could not start.")

    def work_on(self, run_id: str) -> None:
        self._send(run_id)

    def drain(self) -> None:
        self._send("")

    def terminate(self) -> None:
        """Send SIGTERM, to a child that is still starting and so is not reading its socket yet."""
        self._process.terminate()

    def hurry(self) -> None:
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    def exit_code(self) -> int | None:
        return self._process.poll()

    def wait(self) -> int:
        try:
            return self._process.wait()
        finally:
            self._channel.close()

    def _send(self, line: str) -> None:
        with suppress(OSError):
            self._channel.sendall(f"{line}\n".encode())


class RunWorker:
    """A worker for one run. If it dies it is replaced, or the run would wait for ever."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._child = ChildWorker(arguments, one_run=True)
        self._leaving = threading.Event()
        self._keeper: threading.Thread | None = None

    def await_ready(self) -> None:
        self._child.await_ready()

    def work_on(self, run_id: str) -> None:
        self._child.work_on(run_id)
        keeper = threading.Thread(target=self._keep, args=[run_id], name="worker-keeper", daemon=True)
        keeper.start()
        self._keeper = keeper

    def stop(self) -> None:
        self._leaving.set()
        if self._keeper is not None:
            self._keeper.join()
        self._child.drain()
        self._child.wait()

    def _keep(self, run_id: str) -> None:
        while not self._leaving.wait(_LOOK_SECONDS):
            if self._child.exit_code() is not None:
                log.warning("The worker ended with code %d. Starting another.", self._child.wait())
                self._child = ChildWorker(self._arguments, one_run=True)
                self._child.work_on(run_id)


class Parent:
    """The child worker's end of the socket to its server."""

    def __init__(self) -> None:
        self._channel = socket.socket(fileno=os.dup(0))
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)

    def report_ready(self) -> None:
        with suppress(OSError):
            self._channel.sendall(b"\n")

    def read_run(self) -> str:
        """Wait for the id of the run to work on. It is empty if the parent has none."""
        with suppress(OSError), self._channel.makefile("rb", buffering=0) as lines:
            return lines.readline().decode().strip()
        return ""

    async def obey(self, stopping: Stopping) -> None:
        self._channel.setblocking(False)
        with suppress(OSError):
            while await asyncio.get_running_loop().sock_recv(self._channel, 100):
                stopping.asked.set()
        stopping.asked.set()
        stopping.hurried.set()
