"""Long polls. A waiting caller holds no database connection."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeAlias, TypeVar

from turnout.service.backpressure import in_the_way
from turnout.store.connections.notifications import LaneFilter, Listener

T = TypeVar("T")

# Returns when the caller has gone away.
Hangup: TypeAlias = Callable[[], Coroutine[Any, Any, None]]


class LongPolls:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._closed = asyncio.Event()

    @property
    def closing(self) -> bool:
        return self._closed.is_set()

    def close_with(self, other: "LongPolls") -> None:
        """End these polls too when the other ones, on the same listener, are closed."""
        self._closed = other._closed

    def close(self) -> None:
        """Answer every waiting caller with what there is, as the process is about to stop."""
        self._closed.set()
        self._listener.ring_all()

    async def until(
        self,
        look: Callable[[], Awaitable[T]],
        enough: Callable[[T], bool],
        topic: str,
        seconds: float,
        hangup: Hangup | None = None,
        wants_lane: LaneFilter | None = None,
    ) -> T:
        """Call `look` at each notification, until its result is `enough` or the time is up."""
        if not seconds:
            return await look()
        deadline = time.monotonic() + seconds
        with self._listener.watch(topic, wants_lane=wants_lane) as watch:
            if enough(seen := await look()):
                return seen
            gone = asyncio.ensure_future(hangup() if hangup else asyncio.Future())
            gone.add_done_callback(lambda _: watch.ring())
            try:
                while not enough(seen) and not self.closing and (left := deadline - time.monotonic()) > 0:
                    if in_the_way():  # of other requests, by holding a large body or answer
                        break
                    await watch.wait(left)
                    if gone.done():
                        break
                    seen = await look()
            finally:
                gone.cancel()
        return seen
