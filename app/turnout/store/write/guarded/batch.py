"""What all guarded batches assume: the database's time, and its lanes."""

from turnout.store.queries.changes import Guard
from turnout.store.write.batch import Batch

# For how long after it was prepared a statement may still write.
SLACK_SECONDS = 0.25


class GuardedBatch(Batch):
    """`run` returns the commands that it has answered, and those that need a batch that locks."""

    locks = False

    def _assume(self) -> Guard:
        self._begin(now := self._seen.now())
        return Guard(self.lanes.newest or 0, self._lock_wait, now, SLACK_SECONDS)
