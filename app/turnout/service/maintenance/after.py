"""Waking the runs that start `after` another, once that one has ended.

The transaction that ends a run knows nothing of its followers, and so pays nothing for them.
"""

from turnout.store.connections.pools import Connection, fetch

PAGE = 1000
_FIRST_RUN = "00000000-0000-0000-0000-000000000000"
# A run's end is stamped before its commit, and a follower may be on its way in as the run ends.
_OVERLAP_SECONDS = 2.0


class Followers:
    def __init__(self) -> None:
        self._after = _FIRST_RUN
        self._looked_at: float | None = None

    async def wake(self, connection: Connection) -> bool:
        """Make due the followers of runs that have ended, and say whether there were any.

        Each call checks one page of all followers, so no wake-up can be lost. When there are more pages
        than one, it also goes from the runs that ended since the last call to their followers.
        """
        [(now, last, woken)] = await fetch(connection, "wake_followers", after=self._after, limit=PAGE)
        if last or self._after != _FIRST_RUN:
            since = (self._looked_at or now) - _OVERLAP_SECONDS
            woken |= bool(await fetch(connection, "wake_followers_of_ended", since=since))
        self._after, self._looked_at = last or _FIRST_RUN, now
        return bool(woken)
