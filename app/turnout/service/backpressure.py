"""Bounding the bytes that a server holds for its requests. Those that find no room wait, in order."""

import asyncio
from collections import deque
from contextvars import ContextVar

from turnout import limits

SMALL_ANSWER_BYTES = 256 * limits.KIB  # These take no share, so they never wait.


class Budget:
    """A first-come semaphore that counts bytes. No share is over `largest`, so each is granted in time."""

    def __init__(self, total: int, largest: int | None = None) -> None:
        self._free = total
        self.largest = largest or total
        self._waiting: deque[tuple[int, asyncio.Future[None]]] = deque()

    @property
    def wanted(self) -> bool:
        return bool(self._waiting)

    async def take(self, size: int) -> None:
        if not self._waiting and size <= self._free:
            self._free -= size
            return
        self._waiting.append((size, granted := asyncio.get_running_loop().create_future()))
        try:
            await granted
        except asyncio.CancelledError:
            self.give(0 if granted.cancelled() else size)
            raise

    def give(self, size: int) -> None:
        self._free += size
        while self._waiting:
            wanted, granted = self._waiting[0]
            if not granted.cancelled():
                if wanted > self._free:
                    return
                self._free -= wanted
                granted.set_result(None)
            self._waiting.popleft()


class Share:
    """What one request has of a budget. Taking a share gives up the one before, so no two can deadlock."""

    __slots__ = ("_budget", "_size")

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._size = 0

    @property
    def in_the_way(self) -> bool:
        return self._size > 0 and self._budget.wanted

    async def take(self, size: int) -> None:
        self.release()
        await self._budget.take(size := min(size, self._budget.largest))
        self._size = size

    def release(self) -> None:
        if self._size:
            self._budget.give(self._size)
            self._size = 0


class Shares:
    """A request's room for its body, as it is parsed and stored, and for its answer, until that is sent."""

    __slots__ = ("answer", "body")

    def __init__(self, body: Budget, answer: Budget) -> None:
        self.body = Share(body)
        self.answer = Share(answer)

    @property
    def in_the_way(self) -> bool:
        return self.body.in_the_way or self.answer.in_the_way


# None outside a request, where nothing waits.
request_shares: ContextVar[Shares | None] = ContextVar("request_shares", default=None)


async def make_room(size: int) -> None:
    """Wait until the request may read this much for its answer."""
    if size > SMALL_ANSWER_BYTES and (shares := request_shares.get()):
        await shares.answer.take(size)


def release_body() -> None:
    """Give up the request's room for its body, once it has dropped that and is about to wait."""
    if shares := request_shares.get():
        shares.body.release()


def in_the_way() -> bool:
    """Whether other requests wait for room that this one has."""
    shares = request_shares.get()
    return shares is not None and shares.in_the_way
