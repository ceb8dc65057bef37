"""What an application's connection knows of its database.

Django by default opens a connection for each request. So a connection that has gone leaves its cache to a
later one with the same address. Two never share one, as it is not thread-safe.
"""

import weakref
from collections import defaultdict, deque
from contextlib import suppress
from functools import partial

from turnout.enqueueing.plans import OrderPlans
from turnout.store.connections.borrowed import Driver
from turnout.store.tables.lanes import Lanes
from turnout.store.tables.plans import Plans
from turnout.store.write.last_seen import LastSeen

_MOST_SPARE = 32


class Cache:
    def __init__(self) -> None:
        self.plans = Plans(Lanes(may_add=False), in_threads=False)
        self.of_orders = OrderPlans(self.plans)
        self.seen = LastSeen()


_spare: defaultdict[str, deque[Cache]] = defaultdict(partial(deque[Cache], maxlen=_MOST_SPARE))


def take_spare(driver: Driver) -> Cache | None:
    """Take a cache that was left at this address. Its database may have been replaced since."""
    with suppress(IndexError):
        return _spare[driver.info.dsn].pop()
    return None


def leave_after(driver: Driver, cache: Cache) -> None:
    """Make the cache spare once nothing refers to the connection."""
    weakref.finalize(driver, _spare[driver.info.dsn].append, cache)
