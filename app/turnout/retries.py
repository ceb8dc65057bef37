"""How code says whether, and when, its failed attempt is to be followed by another."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from turnout.errors import Invalid

if TYPE_CHECKING:
    from turnout.task_context import TaskContext
    from turnout.values import Value
    from turnout.wire import Usage

RetryOn: TypeAlias = type[BaseException] | Iterable[type[BaseException]]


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
        usage: "Usage | None" = None,
        counted: bool = True,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.usage = usage
        self.counted = counted


class Fatal(WorkFailed):
    """Raise this to fail with no further attempt."""

    def __init__(self, message: str = "No further attempt can succeed.") -> None:
        super().__init__(message, retryable=False)


class Retry(WorkFailed):
    """Raise this to ask for the next attempt: `after` a time, or else after the usual delay.

    It spends an attempt, unless it is not `counted`. A task with no `retry` option is given three in all.
    """

    def __init__(
        self,
        message: str = "Another attempt was asked for.",
        *,
        after: str | float | timedelta | None = None,
        counted: bool = True,
    ) -> None:
        super().__init__(message, retry_after=_seconds(after), counted=counted)


class Decision(NamedTuple):
    """Whether to retry, and after how many seconds if not the usual delay. The rest is as for `Report`."""

    retryable: bool = True
    after: float | None = None
    counted: bool = True
    asks_retry: bool = False


# A task's own way to decide, from an exception, the input and the attempt.
RetryRule: TypeAlias = Callable[[BaseException, "Value", "TaskContext"], Decision]


def decide(error: BaseException, rule: RetryRule | None, input: "Value", ctx: "TaskContext") -> Decision:
    """Decide what follows a task's exception. A `WorkFailed` says so itself, whatever the task's rule."""
    if isinstance(first := _first(error), WorkFailed):
        after = _seconds(first.retry_after)
        return Decision(bool(first.retryable), after, bool(first.counted), isinstance(first, Retry))
    return Decision() if rule is None else rule(error, input, ctx)


def is_retry(error: BaseException) -> bool:
    return isinstance(_first(error), Retry)


def rule_for(retry_on: RetryOn, place: str) -> RetryRule:
    """Make the rule that retries only these exceptions. Raises `Invalid` if they are not exceptions."""
    given = list(retry_on) if isinstance(retry_on, Iterable) else [retry_on]
    classes = tuple(one for one in given if isinstance(one, type) and issubclass(one, BaseException))
    if not given or len(classes) < len(given):
        raise Invalid(
            "invalid_task",
            f"{place}: retry_on takes one or more classes of exception, as in retry_on=[ConnectionError], "
            f"and not {retry_on!r}.",
        )
    return lambda error, *_: Decision(isinstance(error, classes) or isinstance(_first(error), classes))


def _first(error: BaseException) -> BaseException:
    """Return the error itself, or the first in a group: the one for which a `TaskGroup` gave up."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _seconds(after: str | float | timedelta | None) -> float | None:
    if after is None:
        return None
    from turnout.definition.scalars import seconds  # slow to import

    amount = after.total_seconds() if isinstance(after, timedelta) else after
    # A time that was worked out from a deadline may have just passed.
    return seconds(max(amount, 0) if isinstance(amount, int | float) else amount)
