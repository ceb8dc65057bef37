"""How an attempt may end."""

from dataclasses import dataclass

from turnout.values import Json
from turnout.wire import Usage


@dataclass(frozen=True)
class Result:
    """An output, with what it cost."""

    output: Json
    usage: Usage | None = None


class WorkFailed(Exception):
    """Raise this to fail the attempt, and to say whether and when another may follow.

    An attempt that is not `counted`, as after a rate limit, leaves the step all the attempts that it had.
    """

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = True,
        retry_after: float | None = None,
        usage: Usage | None = None,
        counted: bool = True,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.usage = usage
        self.counted = counted


class CheckoutFailed(WorkFailed):
    """The workspace could not be checked out or committed."""


class BadResult(WorkFailed):
    """The result cannot be read, or breaks its contract. The claim stands, so it can be corrected."""


class UnreadMessages(Exception):
    """The result was refused, as a message came for the step meanwhile. The claim stands."""


class ClaimLost(Exception):
    """The run was cancelled, or the lease has lapsed."""
