"""Copies what a task writes with `logging` to its step's log.

A handler would not do. It would get INFO only if the loggers' levels were lowered, which would change what
the user's own handlers print, and `dictConfig` or `propagate = False` would cut it off. So this wraps two
methods of `Logger`, in a task process only.
"""

import logging
import sys
from collections.abc import Iterable

from turnout.task_context import current_attempt
from turnout.worker.failures import summary
from turnout.worker.tasks.reports import FAILURE_LOGGER

_FORMAT = logging.Formatter("%(levelname)s %(name)s: %(message)s")
_LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/")


def copy_logging_to_steps(task_modules: Iterable[str]) -> None:
    """The packages of `task_modules` count as the user's own, even if they are installed as libraries are."""
    is_library = dict.fromkeys((name.partition(".")[0] for name in task_modules), False)
    is_enabled, call_handlers = logging.Logger.isEnabledFor, logging.Logger.callHandlers

    def is_copied(logger: logging.Logger, level: int) -> bool:
        if logger.disabled or level <= logger.manager.disable or logger.name == FAILURE_LOGGER:
            return False
        package = logger.name.partition(".")[0]
        if package not in is_library:
            is_library[package] = _is_installed(package)
        return level >= (_own_level(logger) or (logging.WARNING if is_library[package] else logging.INFO))

    def is_enabled_or_copied(self: logging.Logger, level: int) -> bool:
        return is_enabled(self, level) or (
            level >= logging.INFO and current_attempt.get() is not None and is_copied(self, level)
        )

    def copy_and_call_handlers(self: logging.Logger, record: logging.LogRecord) -> None:
        if (attempt := current_attempt.get()) is not None and is_copied(self, record.levelno):
            attempt.log(_line(record))
            if not is_enabled(self, record.levelno):
                return
        call_handlers(self, record)

    logging.Logger.isEnabledFor = is_enabled_or_copied  # type: ignore[method-assign]
    logging.Logger.callHandlers = copy_and_call_handlers  # type: ignore[method-assign]


def _line(record: logging.LogRecord) -> str:
    try:
        return _FORMAT.format(logging.makeLogRecord(vars(record)))  # A formatter changes what it is given.
    except Exception as error:  # `logging` itself never raises for a bad format.
        place = f"{record.pathname}:{record.lineno}"
        return f"{record.levelname} {record.name}: [The message at {place} failed: {summary(error)}]"


def _own_level(logger: logging.Logger) -> int:
    """Return the level that was set on the logger or on a parent other than the root, or else 0."""
    return logger.level or _own_level(logger.parent) if logger.parent else 0


def _is_installed(package: str) -> bool:
    module = sys.modules.get(package)
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    return any(folder in place for place in places for folder in _LIBRARY_FOLDERS)
