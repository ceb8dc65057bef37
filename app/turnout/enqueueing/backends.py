"""Choosing the backend of an enqueue."""

from collections.abc import Sequence
from typing import Any

from turnout.enqueueing.connections import start_on
from turnout.jobs.backends import Backend, Order


class _OnConnection(Backend):
    def __init__(self, connection: object) -> None:
        self._connection = connection

    def start(self, orders: Sequence[Order]) -> Any:
        return start_on(self._connection, orders)

    async def astart(self, orders: Sequence[Order]) -> Any:
        started = start_on(self._connection, orders)
        return started if isinstance(started, list) else await started

    def outputs(self, ids: Sequence[str], timeout: float | None) -> list[Any]:
        raise NotImplementedError

    def cancel(self, id: str) -> bool:
        raise NotImplementedError


def choose(connection: object) -> Backend:
    return _OnConnection(connection)
