"""The log of a server or a worker: lines for people or JSON, naming their run and step, with no secrets."""

import json
import logging
import sys
from datetime import UTC, datetime

from turnout.cli.display.terminal import safe
from turnout.errors import Invalid
from turnout.settings import Settings
from turnout.task_context import current_attempt
from turnout.worker.credentials import Credentials

_FORMATS = ("plain", "json")
_LEVELS = ("debug", "info", "warning", "error")
_FIELDS = ("workflow", "node", "error", "run_id", "root_id", "step_id", "attempt")


class LogFormat(logging.Formatter):
    def __init__(self, settings: Settings, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._mask = Credentials(settings).mask

    def format(self, record: logging.LogRecord) -> str:
        message, fields = self._mask(record.getMessage()), self._fields(record)
        trace = self._mask(self.formatException(record.exc_info)) if record.exc_info else None
        if self._as_json:
            at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            line = {
                "time": at,
                "level": record.levelname.lower(),
                "logger": record.name,
                "pid": record.process,
            }
            return json.dumps(line | {"message": message} | fields | ({"exception": trace} if trace else {}))
        named = (f"{name}={value}" for name, value in fields.items())
        words = [self.formatTime(record, "%F %T"), record.levelname, message, *named]
        return safe(" ".join(words) + (f"\n{trace}" if trace else ""))

    def _fields(self, record: logging.LogRecord) -> dict[str, str | int]:
        given = vars(record)
        # A commit may carry other runs' steps than the one that set it going, so its lines name their own.
        if "run_id" not in given and (attempt := current_attempt.get()):
            given = {
                **given,
                "run_id": attempt.run_id,
                "step_id": attempt.step_id,
                "attempt": attempt.attempt,
            }
        return {
            name: value if isinstance(value, int) else self._mask(str(value))
            for name in _FIELDS
            if (value := given.get(name)) is not None
        }


def log_to_stderr(settings: Settings, usual_level: str = "info") -> None:
    """Set up logging. Handlers that a module of tasks installed are kept, and reformatted only for JSON."""
    as_json = wants_json(settings)
    level = _choice("TURNOUT_LOG_LEVEL", settings.log_level or usual_level, _LEVELS)
    root = logging.getLogger()
    if not root.handlers:
        root.addHandler(logging.StreamHandler())
        root.handlers[0].setFormatter(LogFormat(settings, as_json))
    elif as_json:
        for handler in root.handlers:
            if getattr(handler, "stream", None) in (sys.stderr, sys.stdout):
                handler.setFormatter(LogFormat(settings, as_json))
    logging.captureWarnings(True)
    logging.getLogger("turnout").setLevel(level.upper())
    # In an outage these report every try, with a traceback. Turnout reports it once.
    for noisy in ("psycopg", "procrastinate"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)


def wants_json(settings: Settings) -> bool:
    return _choice("TURNOUT_LOG_FORMAT", settings.log_format or "plain", _FORMATS) == "json"


def _choice(setting: str, given: str, choices: tuple[str, ...]) -> str:
    if given.lower() not in choices:
        raise Invalid("invalid_setting", f'{setting} is "{given}". It must be one of {", ".join(choices)}.')
    return given.lower()
