"""Telling apart two functions that take one task name by default, though no process imports both.

A function's identity is text, such as "shop.tasks.notify(user_id)". A task with `name=` has none.
"""

import inspect
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any

from turnout import limits
from turnout.errors import Invalid


def identity_of(function: Callable[..., Any], parameters: Iterable[str]) -> str | None:
    inner = inspect.unwrap(function)
    if (code := getattr(inner, "__code__", None)) is None:
        return None
    module, file = inner.__module__ or "", PurePath(code.co_filename).stem
    if file not in ("__init__", module.rpartition(".")[2]):  # It was run as a script, or loaded by its path.
        module = file
    return f"{module}.{function.__name__}({', '.join(parameters)})"[: limits.FUNCTION_CHARS]


def refuse_namesake(enqueued: str | None, registered: str | None) -> None:
    """Raise `Invalid` if both the modules and the parameters' names differ. A deploy may change either."""
    if not enqueued or not registered or enqueued == registered:
        return
    (module, parameters), (other, others) = _parts(enqueued), _parts(registered)
    # One file is "tasks" or "shop.tasks", by where it is imported from.
    if parameters != others and not (module.endswith(other) or other.endswith(module)):
        raise Invalid(
            "duplicate_task",
            f"The job is for {enqueued}, but the task of that name is {registered}. "
            "Give one of them another name with @task(name=...). If they are one function, which has "
            "both moved and changed its parameters, give it its present name in that way.",
        )


def _parts(identity: str) -> tuple[str, set[str]]:
    path, _, parameters = identity.partition("(")
    return "." + path.rpartition(".")[0], set(parameters.removesuffix(")").split(", "))
