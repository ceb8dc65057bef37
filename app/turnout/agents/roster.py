"""Does each step with the first of its profiles that works, and rests those that are dead or rate-limited."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

from msgspec.structs import replace

from turnout.agents.attempts import Attempt, Performer
from turnout.agents.conversation import Dialogue
from turnout.agents.link import log
from turnout.agents.outcomes import WorkFailed
from turnout.agents.profiles import Profile
from turnout.agents.providers.programs import Dead, RateLimited
from turnout.wire import ClaimWork, Receipt

DEAD_SECONDS = 300
# The delay before a step is offered again, to anyone, if all its profiles were resting here.
_UNTRIED_SECONDS = 30


class Rest(NamedTuple):
    """Why a profile is not used, and for how long. One that is not `dead` is only rate-limited."""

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
        """Return the profile's rest with the seconds that are left of it, or None if it can be used."""
        if name not in self._resting:
            return None
        rest, until = self._resting[name]
        left = until - self._clock()
        return rest._replace(seconds=left) if left > 0 else None


class Profiled(Performer):
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._session_locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def offer(self, request: ClaimWork) -> ClaimWork | None:
        """Offer the usable profiles. With none, claim nothing, or one bad key would fail a whole queue."""
        usable = self._roster.usable()
        return replace(request, profiles=usable) if usable else None

    async def perform(self, attempt: Attempt) -> Receipt:
        claim = attempt.claim
        # Parallel branches may share a conversation, but two programs cannot write to one session.
        lock = self._session_locks.setdefault((claim.root_id, claim.conversation or claim.id), asyncio.Lock())
        async with lock:
            return await self._through_profiles(attempt)

    async def _through_profiles(self, attempt: Attempt) -> Receipt:
        roster, claim = self._roster, attempt.claim
        conversation = await attempt.call(attempt.client.get_conversation, claim.id)
        reasons, tried = [], False
        for name in roster.candidates(claim.profiles):
            if (rest := roster.rest_of(name)) is None:
                tried, profile = True, roster.profiles[name]
                attempt.log.line(
                    f'[turnout] Using the profile "{name}" ({profile.model or profile.provider}).'
                )
                try:
                    return await Dialogue(attempt, name, profile, conversation).run()
                except Dead as error:
                    rest = Rest(f'The profile "{name}" cannot be used: {error}', True, DEAD_SECONDS)
                except RateLimited as error:
                    rest = Rest(f'The profile "{name}" is rate-limited: {error}', False, error.seconds)
                if attempt.usage:  # It had begun, and the next profile finds what it left.
                    conversation = replace(conversation, interrupted=attempt.log.tail)
                roster.rest(name, rest)
                log.warning("Left aside for %d s. %s", rest.seconds, attempt.log.masked(rest.reason))
            attempt.log.line(f"[turnout] {rest.reason}")
            if not rest.dead:
                raise WorkFailed(rest.reason, retry_after=rest.seconds, counted=False)
            reasons.append(rest.reason)
        raise WorkFailed("\n".join(reasons), retry_after=None if tried else _UNTRIED_SECONDS, counted=tried)
