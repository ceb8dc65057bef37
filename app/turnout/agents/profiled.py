"""Work done by agent programs: each step gets the first of its profiles that is alive."""

import asyncio
from functools import partial
from weakref import WeakValueDictionary

from msgspec.structs import replace

from turnout.agents.attempts import Attempt, Performer
from turnout.agents.conversation import Dialogue
from turnout.agents.link import log
from turnout.agents.outcomes import WorkFailed
from turnout.agents.providers.programs import Dead, RateLimited
from turnout.agents.roster import DEAD_SECONDS, Rest, Roster
from turnout.wire import ClaimWork, Receipt

# How long a step that this worker could not even try is kept from it, and so from the others too.
_UNTRIED_SECONDS = 30


class Profiled(Performer):
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._floors: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def offer(self, request: ClaimWork) -> ClaimWork | None:
        """A worker with nothing usable claims nothing, or one bad key would fail a whole queue."""
        usable = self._roster.usable()
        return replace(request, profiles=usable) if usable else None

    async def perform(self, attempt: Attempt) -> Receipt:
        claim = attempt.claim
        # Parallel branches may share a conversation, but two programs cannot write to one session.
        floor = self._floors.setdefault((claim.root_id, claim.conversation or claim.id), asyncio.Lock())
        async with floor:
            return await self._through_profiles(attempt)

    async def _through_profiles(self, attempt: Attempt) -> Receipt:
        roster, claim = self._roster, attempt.claim
        conversation = await attempt.call(partial(attempt.client.get_conversation, claim.id))
        reasons, tried = [], False
        for name in roster.candidates(claim.profiles):
            if (rest := roster.rest_of(name)) is None:
                tried, profile = True, roster.profiles[name]
                attempt.log.line(
                    f'[turnout] Using the profile "{name}" ({profile.model or profile.provider}).'
                )
                try:
                    return await Dialogue(attempt, name, profile, conversation).hold()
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
