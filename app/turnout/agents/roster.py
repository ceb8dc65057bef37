"""A worker's profiles, and which of them are of no use just now."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from turnout.agents.profiles import Profile

DEAD_SECONDS = 300


class Rest(NamedTuple):
    """Why a profile is left aside. One that is not `dead` is only rate-limited."""

    reason: str
    dead: bool
    seconds: float


class Roster:
    def __init__(
        self,
        profiles: Mapping[str, Profile],
        default: Sequence[str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.profiles = profiles
        self.default = default
        self._clock = clock
        self._resting: dict[str, tuple[Rest, float]] = {}

    def candidates(self, asked: Sequence[str]) -> list[str]:
        return [name for name in dict.fromkeys(asked or self.default) if name in self.profiles]

    def usable(self) -> list[str]:
        return [name for name in self.profiles if self.rest_of(name) is None]

    def rest(self, name: str, rest: Rest) -> None:
        self._resting[name] = rest, self._clock() + rest.seconds

    def rest_of(self, name: str) -> Rest | None:
        """With the seconds that are left of it."""
        if name not in self._resting:
            return None
        rest, until = self._resting[name]
        left = until - self._clock()
        return rest._replace(seconds=left) if left > 0 else None
