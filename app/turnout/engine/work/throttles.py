"""One throttle key: how many more attempts may start, and when to look again."""

import math

from msgspec import Struct

from turnout.definition.plan import WorkPolicy

# Beyond this many, pairs of groups are merged into the later one, which errs on the slow side.
_MOST_GROUPS = 200
_UNTAKEN_SECONDS = 1.0
_FULL_SECONDS = 5.0


class Throttle(Struct, omit_defaults=True):
    """The limits are those of the latest node to use the key. A rate holds over every window."""

    concurrency: int | None = None
    rate: tuple[int, float] | None = None
    starts: list[tuple[float, int]] = []  # when each group of recent attempts stops counting, and its size

    def use_limits(self, policy: WorkPolicy) -> None:
        self.concurrency, self.rate = policy.concurrency, policy.rate

    def forget(self, now: float) -> None:
        self.starts = [group for group in self.starts if group[0] > now]
        if len(self.starts) > _MOST_GROUPS:
            pairs = zip(self.starts[::2], self.starts[1::2], strict=False)
            odd = self.starts[-1:] if len(self.starts) % 2 else []
            self.starts = [(max(one[0], other[0]), one[1] + other[1]) for one, other in pairs] + odd

    def room(self, in_use: int) -> float:
        free = math.inf if self.concurrency is None else self.concurrency - in_use
        return max(0, min(free, self._rate_room()))

    def count(self, now: float, attempts: int) -> None:
        if self.rate is not None and attempts:
            self.starts.append((now + self.rate[1], attempts))

    def next_look(self, now: float, in_use: int, holds_work: bool) -> float | None:
        """When the sweeper must look at this key again, or None if it can be forgotten.

        An attempt's end lets work through by itself, so a full key is looked at only in case that was missed.
        """
        if not holds_work:
            return max((until for until, _ in self.starts), default=None)
        if self._rate_room() <= 0:
            return min(until for until, _ in self.starts)
        return now + (_UNTAKEN_SECONDS if self.room(in_use) else _FULL_SECONDS)

    def _rate_room(self) -> float:
        return math.inf if self.rate is None else self.rate[0] - sum(size for _, size in self.starts)
