"""A child's standard streams, written and read at the same time on the event loop."""

import asyncio
import os
from collections.abc import Callable, Mapping
from typing import IO

_CHUNK_BYTES = 65_536


class Pipes:
    """Passes each reader its pipe's chunks, and then `b""`. If one raises, `error` is what it raised."""

    def __init__(self, stdin: IO[bytes], readers: Mapping[IO[bytes], Callable[[bytes], None]]) -> None:
        self._loop = asyncio.get_running_loop()
        self._stdin = stdin
        self._unsent = memoryview(b"")
        self._readers = dict(readers)
        self.drained: asyncio.Future[None] = self._loop.create_future()
        self.failed: asyncio.Future[None] = self._loop.create_future()
        self.error: Exception | None = None
        for pipe in (stdin, *readers):
            os.set_blocking(pipe.fileno(), False)
        for pipe in readers:
            self._loop.add_reader(pipe.fileno(), self._read, pipe)

    def feed(self, data: bytes) -> None:
        """Send all of the child's input, as fast as the child takes it."""
        self._unsent = memoryview(data)
        self._write()
        if not self._stdin.closed:
            self._loop.add_writer(self._stdin.fileno(), self._write)

    def close(self) -> None:
        """Take what has been written so far, without waiting for whoever still holds a pipe."""
        self._end_input()
        for pipe in list(self._readers):
            self._read(pipe)
            if not pipe.closed:
                self._hand_over(pipe, b"")

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # a program need not read its input
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._end_input()

    def _end_input(self) -> None:
        if not self._stdin.closed:
            self._loop.remove_writer(self._stdin.fileno())
            self._stdin.close()

    def _read(self, pipe: IO[bytes]) -> None:
        try:
            chunk = os.read(pipe.fileno(), _CHUNK_BYTES)
        except BlockingIOError:
            return
        self._hand_over(pipe, chunk)

    def _hand_over(self, pipe: IO[bytes], chunk: bytes) -> None:
        try:
            self._readers[pipe](chunk)
        except Exception as error:
            if not self.failed.done():
                self.error = error
                self.failed.set_result(None)
        if not chunk:
            self._loop.remove_reader(pipe.fileno())
            pipe.close()
            del self._readers[pipe]
            if not self._readers:
                self.drained.set_result(None)
