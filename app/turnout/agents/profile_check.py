"""Checks each profile for `turnout doctor`, with one tiny call to its model."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from turnout.agents.live_log import LiveLog
from turnout.agents.outcomes import WorkFailed
from turnout.agents.profiles import Profile, read_profiles
from turnout.agents.providers import PROGRAMS
from turnout.agents.providers.programs import RateLimited, Turn, Unusable
from turnout.wire import Context, Work

_SECONDS = 60
_PROMPT = "Answer with the one word OK."
_WORK = Work(
    id="check",
    run_id="check",
    root_id="check",
    workflow="check",
    node="check",
    kind="agent",
    queue="default",
    status="claimed",
    prompt=_PROMPT,
    input=None,
    context=Context(fresh=True),
    output_schema=None,
    attempt=1,
    max_attempts=1,
    worker=None,
    last_error=None,
    label=None,
    outcomes=[],
    deadline=None,
    profiles=[],
    conversation=None,
    workspace=None,
    input_digest=None,
)


async def check_profiles(path: Path | None) -> AsyncIterator[tuple[str, bool, str]]:
    """Yield each profile's name, whether it works, and what happened. A faulty file raises `TurnoutError`."""
    for name, profile in read_profiles(path).profiles.items():
        yield name, *await _check(profile)


async def _check(profile: Profile) -> tuple[bool, str]:
    log = LiveLog(lambda text, number: asyncio.sleep(0))
    with tempfile.TemporaryDirectory(prefix="turnout-check-", ignore_cleanup_errors=True) as outbox:
        program = PROGRAMS[profile.provider](
            profile, Turn(_WORK, _PROMPT, None, Path.cwd(), Path(outbox)), log
        )
        try:
            async with asyncio.timeout(_SECONDS):
                await program.run()
            program.output()
        except RateLimited as error:
            return True, log.masked(f"{profile.provider} is rate-limited just now: {error}")
        except (Unusable, WorkFailed) as error:
            return False, log.masked(str(error))
        except TimeoutError:
            return False, f"{profile.provider} gave no answer within {_SECONDS} seconds."
        finally:
            log.close()
    models = ", ".join(dict.fromkeys(part.model for part in program.spent(None) if part.model))
    return True, f"{profile.provider} answered{f' with {models}' if models else ''}."
