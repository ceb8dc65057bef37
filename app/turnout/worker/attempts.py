"""What a runner tells the worker about an attempt."""

from turnout.errors import Invalid, TooLarge
from turnout.values import Json, clean


class StepFailed(Exception):
    """An attempt failed. `code` is one of the error codes that `on_failure` routes on.

    `cut_short` says that the code was ended in mid-run, so that its effect is unknown.
    """

    def __init__(
        self,
        code: str,
        message: str,
        details: Json = None,
        retryable: bool = True,
        retry_after: float | None = None,
        cut_short: bool = False,
    ) -> None:
        self.code = code
        self.message = clean(message)
        self.details = details
        self.retryable = retryable
        self.retry_after = retry_after
        self.cut_short = cut_short
        super().__init__(self.message)


def refused_result(refusal: Invalid | TooLarge, cut_short: bool = False) -> StepFailed:
    """The failure for a result that `values` refuses. Running the same code again would not mend it."""
    code = "limit_exceeded" if isinstance(refusal, TooLarge) else "contract"
    return StepFailed(code, refusal.message, retryable=False, cut_short=cut_short)
