"""The commands that wait for one kind of batch, and when the next batch of them leaves."""

from collections import deque
from typing import Any

from turnout import limits
from turnout.store.write.commands import Command

_MOST_COMMANDS = 500
_MOST_BYTES = 16 * limits.MIB
# A statement's own cost is about that of ten commands, so smaller batches are not worth overlapping.
_LEAST_OVERLAPPED = 32


class Backlog:
    """With two equal batches in flight, Python prepares one while Postgres writes the other."""

    def __init__(self, overlaps: bool) -> None:
        self.waiting: deque[Command[Any]] = deque()
        self.in_flight: list[list[Command[Any]]] = []
        self.is_due = False  # whether `next_batch` is about to be called
        self._most_in_flight = 2 if overlaps else 1

    def next_batch(self, expected: int) -> list[Command[Any]]:
        """Take the commands that should leave now, if any. `expected` is how many more are on their way."""
        waiting, size = self.waiting, _MOST_COMMANDS
        if self._most_in_flight > 1:
            half = (len(waiting) + sum(map(len, self.in_flight)) + expected + 1) // 2
            size = min(max(half, _LEAST_OVERLAPPED), size)
        if len(self.in_flight) == self._most_in_flight:
            return []
        if self.in_flight and sum(len(command.starts) or 1 for command in waiting) < size:
            return []
        commands: list[Command[Any]] = []
        weight = 0
        while waiting and len(commands) < size and weight < _MOST_BYTES:
            commands.append(waiting.popleft())
            weight += commands[-1].weight
        if commands:
            self.in_flight.append(commands)
        return commands
