"""Refusals: each has a stable code, names its cause, and is the same over HTTP, MCP and the CLI."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec import Struct, field


class Problem(Struct, frozen=True, omit_defaults=True):
    """One thing that is wrong, and where: a JSON path, and a file and line when there is a file."""

    message: str
    path: str = field(default_factory=lambda: "$")  # A plain default would be left out of the JSON.
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        if self.line is None:
            return f"{self.file or self.path}: {self.message}"
        return (
            f"{self.file}:{self.line}: {self.message}" if self.file else f"line {self.line}: {self.message}"
        )


class TurnoutError(Exception):
    status: ClassVar[int] = 500

    def __init__(self, code: str, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join([self.message, *map(str, self.problems)])


class Malformed(TurnoutError):
    status = 400


class Unauthorized(TurnoutError):
    status = 401


class Forbidden(TurnoutError):
    status = 403


class NotFound(TurnoutError):
    status = 404


class Conflict(TurnoutError):
    status = 409


class TooLarge(TurnoutError):
    status = 413


class Invalid(TurnoutError):
    status = 422


class Unavailable(TurnoutError):
    """The database or the server cannot be reached. Sending the same request again is safe."""

    status = 503
