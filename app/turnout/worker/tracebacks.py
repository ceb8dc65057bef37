"""Errors in users' code, told without Turnout's own frames."""

import importlib
import traceback
from pathlib import Path

_NOT_THE_USERS = (str(Path(__file__).parent.parent) + "/", "<frozen importlib", importlib.__file__)


def summary(error: BaseException) -> str:
    """`Type: message`, even if the error's `__str__` raises."""
    message = str(traceback.TracebackException(type(error), error, None))
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def user_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_NOT_THE_USERS)]
    return "".join(report.format())
