"""Python functions that run as jobs, and that `task` nodes call."""

import inspect
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager
from datetime import timedelta
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict, TypeVar, Unpack, overload

from turnout import limits
from turnout.errors import Invalid
from turnout.values import Json, clean

if TYPE_CHECKING:
    import asyncio

    from turnout.artifacts.sources import Source
    from turnout.wire.artifacts import Artifact
    from turnout.wire.memory import MemoryAction, MemoryCall

Function = TypeVar("Function", bound=Callable[..., Any])
Approval = Literal["allow", "ask", "deny"]
ToolRole = Literal["agent", "app", "admin"]


class Options(TypedDict, total=False):
    """The fields of a task node, for when the task is started by itself. `retry=5` means five attempts."""

    queue: str
    retry: int | Mapping[str, Any]
    retry_safe: bool
    timeout: str | float | timedelta
    throttle: Mapping[str, Any]


class Task:
    """A function, and how to call it. `input` is the parameter that takes the node's input, if any."""

    __slots__ = ("function", "input", "is_async", "name", "options", "signature", "takes_ctx", "tool")

    def __init__(self, name: str, function: Callable[..., Any], options: Options | None = None) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise Invalid("invalid_task", f'Task "{name}" is a generator. Return a list instead.')
        self.name = name
        self.function = function
        self.tool: tuple[bool | Approval, ToolRole] = False, "agent"
        self.options = _node_fields(name, options or {}, function)
        self.is_async = inspect.iscoroutinefunction(function)
        self.signature = inspect.signature(function)
        parameters = self.signature.parameters
        self.takes_ctx = "ctx" in parameters
        self.input = next((p for p in parameters.values() if p.name != "ctx"), None)
        try:
            self.signature.bind(*[None] if self.input else [], **{"ctx": None} if self.takes_ctx else {})
        except TypeError:
            raise Invalid(
                "invalid_task",
                f'Task "{name}" cannot take ({", ".join(parameters)}). A task takes the whole input as its '
                "first parameter, and may also take `ctx`. Any other parameter needs a default.",
            ) from None

    def call(self, input: object, ctx: "TaskContext") -> Any:
        if self.input is None:
            return self.function(ctx=ctx) if self.takes_ctx else self.function()
        return self.function(input, ctx=ctx) if self.takes_ctx else self.function(input)


_registry: dict[str, Task] = {}


@overload
def task(function: Function, /) -> Function: ...
@overload
def task(
    *,
    name: str | None = None,
    tool: bool | Approval = False,
    tool_role: ToolRole = "agent",
    **options: Unpack[Options],
) -> Callable[[Function], Function]: ...
def task(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    tool: bool | Approval = False,
    tool_role: ToolRole = "agent",
    **options: Unpack[Options],
) -> Function | Callable[[Function], Function]:
    """Register this function as a task, by `name` or else by its own. The function is not changed.

    With `tool`, cells may call it: True or "allow" at once, "ask" once a person agrees. `tool_role` is the
    least role that the cell's starter must have.
    """

    def register(function: Function) -> Function:
        if not callable(function):
            raise Invalid(
                "invalid_task", f"@task goes on a function. To name one, use @task(name={function!r})."
            )
        new = Task(name or function.__name__, function, options)
        new.tool = tool, tool_role
        old = _registry.get(new.name)
        if old and not _same_definition(old.function, function):
            raise Invalid(
                "duplicate_task",
                f'Two functions are registered as task "{new.name}": {_place(old.function)} and '
                f"{_place(function)}. Give one of them another name with @task(name=...).",
            )
        _registry[new.name] = new
        return function

    return register if function is None else register(function)


def registered() -> Mapping[str, Task]:
    return MappingProxyType(_registry)


def task_of(function: Callable[..., Any]) -> Task:
    """Other decorators may have wrapped the function since."""
    layer: Any = function
    while layer is not None:
        for each in _registry.values():
            if each.function == layer:
                return each
        layer = getattr(layer, "__wrapped__", None)
    raise Invalid(
        "invalid_task",
        f"{getattr(function, '__name__', type(function).__name__)} is not a task. "
        "Give a function that has @task on it, without calling it, or a name.",
    )


def _node_fields(name: str, options: Options, function: Callable[..., Any]) -> dict[str, Json]:
    """The options as a workflow file would have them, and checked as they would be there."""
    if not options and isinstance(name, str) and name.isidentifier() and len(name) <= 100:
        return {}
    from turnout.definition.tasks import task_workflow  # slow to import, and many tasks have no options
    from turnout.definition.wording import suggest

    for unknown in sorted(options.keys() - (known := Options.__annotations__.keys())):
        advice = suggest(unknown, known, "The options are")
        raise Invalid("invalid_task", f'{_place(function)}: @task has no option "{unknown}".{advice}')
    fields = {key: _plain(value) for key, value in sorted(options.items()) if value is not None}
    if type(fields.get("retry")) is int:
        fields["retry"] = {"attempts": fields["retry"]}
    if isinstance(fields.get("throttle"), dict):
        fields["throttle"].setdefault("key", f"task:{name}")
    try:
        task_workflow(name, fields)
    except Invalid as refusal:
        raise Invalid(refusal.code, f"{_place(function)}: {refusal.message}", refusal.problems) from None
    return fields


def _plain(option: object) -> Json:
    if isinstance(option, Mapping):
        return {key: _plain(value) for key, value in option.items()}
    return option.total_seconds() if isinstance(option, timedelta) else option


def _place(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)


def _same_definition(old: Callable[..., Any], new: Callable[..., Any]) -> bool:
    """A module loaded twice compiles its functions twice; closures of one factory share their code."""
    old_code, new_code = (getattr(inspect.unwrap(function), "__code__", None) for function in (old, new))
    return old == new or (old_code is not new_code and _place(old) == _place(new))


_LOG_HEAD = limits.LOG_CHARS // 4
_LOG_TAIL = limits.LOG_CHARS - _LOG_HEAD - 64  # leaves room for the line that says what was cut
# Shared, because most contexts never log and must cost nothing to make.
_log_lock = threading.RLock()


class Keeper(Protocol):
    """The worker's way to the database, for an attempt that is known by its step and its claim's token."""

    def complete(self, call: Coroutine[Any, Any, Any]) -> Any:
        """On the worker's loop, the call itself, to be awaited. On any other thread, its result."""

    async def attach(
        self,
        step_id: str,
        token: str,
        name: str,
        source: "Source",
        media_type: str | None,
        commit: str | None,
    ) -> "Artifact": ...

    async def read_artifact(self, step_id: str, token: str, id: str, name: str | None) -> bytes: ...

    async def use_memory(self, step_id: str, token: str, call: "MemoryCall") -> Any: ...

    def lend_access(self, step_id: str, token: str) -> AbstractAsyncContextManager[dict[str, str]]: ...


class TaskMemory:
    """Documents that outlast runs. An async task awaits each call, and a sync task just makes it."""

    def __init__(self, keeper: Keeper, step_id: str, token: str) -> None:
        self._keeper, self._step_id, self._token = keeper, step_id, token

    def get(self, scope: str, key: str) -> Any:
        """A `MemoryDocument`. One that does not exist has the value None and the revision 0."""
        return self._call("get", scope, key)

    def set(self, scope: str, key: str, value: Json, *, revision: int | None = None) -> Any:
        """With `revision`, raises `Conflict` unless the document is still at it."""
        return self._call("set", scope, key, value, revision)

    def delete(self, scope: str, key: str, *, revision: int | None = None) -> Any:
        return self._call("delete", scope, key, None, revision)

    def list(self, scope: str) -> Any:
        """The scope's documents, by key."""
        return self._call("list", scope)

    def _call(self, action: "MemoryAction", *arguments: Any) -> Any:
        from turnout.wire.memory import MemoryCall  # slow to import, and most tasks do without it

        call = MemoryCall(action, *arguments)
        return self._keeper.complete(self._keeper.use_memory(self._step_id, self._token, call))


class TaskContext:
    """One attempt at a step.

    `step_id` is the same on every attempt, so it serves as an idempotency key. `cancelled` turns true
    when the attempt is cancelled, times out or loses its lease. A thread cannot be killed, so a long
    sync task should check it and return; `lingering` is the worker's way to wait for that.
    """

    __slots__ = (
        "_kept",
        "_log",
        "_written",
        "attempt",
        "cancelled",
        "keeper",
        "lingering",
        "run_id",
        "step_id",
        "token",
    )

    def __init__(
        self, run_id: str, step_id: str, attempt: int, keeper: Keeper | None = None, token: str = ""
    ) -> None:
        self.keeper = keeper
        self.token = token
        self.run_id = run_id
        self.step_id = step_id
        self.attempt = attempt
        self.cancelled = False
        self.lingering: asyncio.Future[None] | None = None
        self._log: list[str] = []
        self._kept = self._written = 0

    @property
    def memory(self) -> TaskMemory:
        return TaskMemory(self._keeper("memory"), self.step_id, self.token)

    def attach(
        self, name: str, source: "Source", *, media_type: str | None = None, commit: str | None = None
    ) -> Any:
        """Attach bytes, a `Path` or a binary file, and give the `Artifact`. An async task awaits this."""
        keeper = self._keeper("attach")
        return keeper.complete(keeper.attach(self.step_id, self.token, name, source, media_type, commit))

    def read_artifact(self, id: str, name: str | None = None) -> Any:
        """An artifact's bytes: by its digest, or the newest with this `name` in a run or a step."""
        keeper = self._keeper("read_artifact")
        return keeper.complete(keeper.read_artifact(self.step_id, self.token, id, name))

    def _keeper(self, use: str) -> Keeper:
        if self.keeper is None:
            raise Invalid("no_worker", f"ctx.{use} works only in a task that a worker runs.")
        return self.keeper

    def log(self, text: object) -> None:
        """Add a line to the attempt's log. A long log keeps its start and its end."""
        self.write(f"{text}\n")

    def write(self, text: str) -> None:
        """Add text to the log, with no newline after it."""
        if not isinstance(text, str):
            raise TypeError(f"write() takes a str, not {type(text).__name__}")
        if not text:
            return
        with _log_lock:
            self._log.append(text)
            self._written += len(text)
            self._kept += len(text)
            if self._kept > 2 * limits.LOG_CHARS:
                whole = "".join(self._log)
                self._log = [whole[:_LOG_HEAD], whole[-_LOG_TAIL:]]
                self._kept = _LOG_HEAD + _LOG_TAIL

    def logged(self) -> str | None:
        """The log in a form that can be stored, or None if nothing was logged."""
        if not self._written:
            return None
        with _log_lock:
            text, written = "".join(self._log), self._written
        if written > limits.LOG_CHARS:
            cut = written - _LOG_HEAD - _LOG_TAIL
            text = f"{text[:_LOG_HEAD]}\n[{cut} characters cut]\n{text[-_LOG_TAIL:]}"
        return clean(text, limits.LOG_CHARS)
