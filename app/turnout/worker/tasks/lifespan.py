"""Run the start-up and shutdown hooks of a task process."""

import asyncio
import inspect
import logging
from collections.abc import Callable

from turnout import hooks
from turnout.errors import Invalid
from turnout.worker.failures import user_traceback

log = logging.getLogger(__name__)


def start_up(loop: asyncio.AbstractEventLoop) -> None:
    """Raises `Invalid` if a hook fails."""
    for hook in list(hooks.startup.values()):
        try:
            _call(hook, loop)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if isinstance(error, Invalid) and error.code == "startup_failed":
                raise
            message = f"The start-up hook {hooks.name_of(hook)} failed.\n{user_traceback(error).rstrip()}"
            raise Invalid("startup_failed", message) from error


def shut_down(loop: asyncio.AbstractEventLoop) -> None:
    for hook in reversed(list(hooks.shutdown.values())):
        try:
            _call(hook, loop)
        except (Exception, SystemExit, asyncio.CancelledError):
            log.exception("The shutdown hook %s failed.", hooks.name_of(hook))


def _call(hook: Callable[[], object], loop: asyncio.AbstractEventLoop) -> None:
    """A sync hook is called while the loop is not running, as Django's ORM and `asyncio.run` require."""
    asyncio.set_event_loop(loop)
    if inspect.isawaitable(returned := hook()):
        loop.run_until_complete(returned)
