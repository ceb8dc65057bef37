"""Code that runs around each attempt at a task, and at the start and the end of each task process."""

import inspect
from collections.abc import Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
)
from typing import Any, TypeVar

from turnout.errors import Invalid
from turnout.task_context import TaskContext
from turnout.values import Json, Value

Hook = TypeVar("Hook", bound=Callable[..., Any])


class Attempt:
    """What a middleware is told: the name of the `task`, whether it `is_async`, its `input` and its `ctx`.

    `result` is what the task returned, once it has.
    """

    __slots__ = ("_input", "ctx", "is_async", "result", "task")

    def __init__(self, task: str, is_async: bool, input: Value, ctx: TaskContext) -> None:
        self.task = task
        self.is_async = is_async
        self.ctx = ctx
        self.result: Any = None
        self._input = input

    @property
    def input(self) -> Json:
        """A copy of the input, as JSON data."""
        return self._input.copy()


# Each is in the order of registration, by the user's function.
sync_middleware: dict[object, Callable[[Attempt], AbstractContextManager[object]]] = {}
async_middleware: dict[object, Callable[[Attempt], AbstractAsyncContextManager[object]]] = {}
startup: dict[object, Callable[[], object]] = {}
shutdown: dict[object, Callable[[], object]] = {}


def middleware(function: Hook) -> Hook:
    """Run a generator around each attempt. It takes an `Attempt`, and the task runs at its one `yield`.

    A plain generator runs where the task does: on a sync task's own thread, or on the event loop. An async
    one runs on the loop, outside the plain ones. Otherwise the first to be registered is the outermost.
    """
    _check_parameters("middleware", function, 1, "take one argument, the attempt")
    if inspect.isgeneratorfunction(function):
        sync_middleware[function] = contextmanager(function)
    elif inspect.isasyncgenfunction(function):
        async_middleware[function] = asynccontextmanager(function)
    else:
        raise _refusal("middleware", function, "be a generator, with one `yield` where the task is to run")
    return function


def on_startup(function: Hook) -> Hook:
    """Call a function, sync or async, in each task process before its first task."""
    startup[function] = _plain_function("on_startup", function)
    return function


def on_shutdown(function: Hook) -> Hook:
    """Call a function, sync or async, in each task process after its last task. The newest goes first."""
    shutdown[function] = _plain_function("on_shutdown", function)
    return function


def name_of(hook: object) -> str:
    return getattr(hook, "__qualname__", None) or repr(hook)


def _plain_function(decorator: str, function: Hook) -> Hook:
    _check_parameters(decorator, function, 0, "need no arguments")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise _refusal(decorator, function, "not be a generator")
    return function


def _check_parameters(decorator: str, function: Callable[..., Any], count: int, rule: str) -> None:
    if not callable(function):
        raise _refusal(decorator, function, "be a function")
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        raise _refusal(decorator, function, rule) from None
    except ValueError:  # Some built-in functions do not tell their signatures.
        return


def _refusal(decorator: str, function: object, rule: str) -> Invalid:
    return Invalid("invalid_hook", f"@{decorator} cannot go on {name_of(function)}: it must {rule}.")
