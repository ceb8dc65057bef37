"""How an attempt may end."""

from dataclasses import dataclass

from turnout.retries import WorkFailed as WorkFailed
from turnout.values import Json
from turnout.wire import Usage


@dataclass(frozen=True)
class Result:
    """An output, with what it cost."""

    output: Json
    usage: Usage | None = None


class CheckoutFailed(WorkFailed):
    """The workspace could not be checked out or committed."""


class BadResult(WorkFailed):
    """The result cannot be read, or breaks its contract. The claim stands, so it can be corrected."""


class UnreadMessages(Exception):
    """The result was refused, as a message came for the step meanwhile. The claim stands."""


class ClaimLost(Exception):
    """The run was cancelled, or the lease has lapsed."""
