"""A TCP relay in front of Postgres, which delays all that it carries and counts round trips.

It shares the cores with what is measured, so it is made of bare protocols, one queue and one timer.
"""

import asyncio
import ctypes
import os
import socket
import struct
import time
from collections import deque
from contextlib import contextmanager

import uvloop

from tests.benchmarks.forking import FORK

_LIBC = ctypes.CDLL(None)
_TFD_TIMER_ABSTIME = 1


@contextmanager
def relay_to(path, round_trip_seconds):
    """Relay to a Unix socket, in a new process. Gives the port, the process's id and the shared count."""
    count = FORK.RawValue("Q")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = FORK.Process(
            target=lambda: uvloop.run(_serve(listener, path, round_trip_seconds / 2, count))
        )
        process.start()
        port = listener.getsockname()[1]
    try:
        yield port, process.pid, count
    finally:
        process.kill()
        process.join()


async def _serve(listener, path, one_way_seconds, count):
    loop, line = asyncio.get_running_loop(), _DelayLine(one_way_seconds)
    listener.setblocking(False)
    while True:
        accepted, _ = await loop.sock_accept(listener)
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client, server = _ClientEnd(line, count), _End(line)
        client.other, server.other = server, client
        await loop.create_unix_connection(lambda end=server: end, path)
        await loop.connect_accepted_socket(lambda end=client: end, accepted)


class _DelayLine:
    """Makes each call a fixed time later. It uses a timerfd, as the loop's timers round to a millisecond."""

    def __init__(self, seconds):
        self._delay = round(seconds * 1e9)
        self._calls = deque()
        self._timer = _LIBC.timerfd_create(time.CLOCK_MONOTONIC, os.O_NONBLOCK)
        asyncio.get_running_loop().add_reader(self._timer, self._call_due)

    def add(self, function, *arguments):
        self._calls.append((time.monotonic_ns() + self._delay, function, arguments))
        if len(self._calls) == 1:
            self._set_timer()

    def _call_due(self):
        while self._calls and self._calls[0][0] <= time.monotonic_ns():
            _, function, arguments = self._calls.popleft()
            function(*arguments)
        self._set_timer()

    def _set_timer(self):
        """Setting it also clears its last expiry, and a time of zero stops it."""
        due = self._calls[0][0] if self._calls else 0
        _LIBC.timerfd_settime(
            self._timer, _TFD_TIMER_ABSTIME, struct.pack("4l", 0, 0, *divmod(due, 10**9)), None
        )


class _End(asyncio.Protocol):
    def __init__(self, line):
        self.other = None
        self._line = line

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        self._line.add(self.other.send, data)

    def connection_lost(self, error):
        self._line.add(self.other.close)

    def send(self, data):
        if not self._transport.is_closing():
            self._transport.write(data)

    def close(self):
        self._transport.close()


class _ClientEnd(_End):
    """A round trip begins when a client speaks after it has heard from Postgres. A pipeline is one."""

    def __init__(self, line, count):
        super().__init__(line)
        self._count = count
        self._answered = True

    def data_received(self, data):
        self._count.value += self._answered
        self._answered = False
        super().data_received(data)

    def send(self, data):
        self._answered = True
        super().send(data)
