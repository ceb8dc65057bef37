"""Python functions that run as jobs, and that `task` nodes call."""

import inspect
from collections.abc import Callable, Mapping
from datetime import timedelta
from types import MappingProxyType
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

from turnout import limits
from turnout.errors import Invalid
from turnout.retries import RetryOn, RetryRule, rule_for
from turnout.task_context import TaskContext as TaskContext
from turnout.values import Json

Function = TypeVar("Function", bound=Callable[..., Any])
Approval = Literal["allow", "ask", "deny"]
ToolRole = Literal["agent", "app", "admin"]


class Options(TypedDict, total=False):
    """The fields of a task node, for when the task is started by itself. `retry=5` means five attempts."""

    queue: str
    retry: int | Mapping[str, Any]
    retry_on: RetryOn
    retry_safe: bool
    timeout: str | float | timedelta
    throttle: Mapping[str, Any]


class Task:
    """A function, and how to call it. `input` is the parameter that takes the node's input, if any."""

    __slots__ = (
        "function",
        "input",
        "is_async",
        "name",
        "options",
        "process",
        "retry_rule",
        "signature",
        "takes_ctx",
        "tool",
    )

    def __init__(self, name: str, function: Callable[..., Any], options: Options | None = None) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise Invalid("invalid_task", f'Task "{name}" is a generator. Return a list instead.')
        self.name = name
        self.function = function
        self.tool: tuple[bool | Approval, ToolRole] = False, "agent"
        self.process = False
        self.options = _node_fields(name, options or {}, function)
        retry_on = (options or {}).get("retry_on")
        self.retry_rule: RetryRule | None = None if retry_on is None else rule_for(retry_on, _place(function))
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

    @property
    def place(self) -> str:
        return _place(self.function)

    def call(self, input: object, ctx: TaskContext) -> Any:
        if self.input is None:
            return self.function(ctx=ctx) if self.takes_ctx else self.function()
        return self.function(input, ctx=ctx) if self.takes_ctx else self.function(input)


_registry: dict[str, Task] = {}
# A task process turns this off, to stay small. Its worker then checks the options.
checks_options = True


@overload
def task(function: Function, /) -> Function: ...
@overload
def task(
    *,
    name: str | None = None,
    tool: bool | Approval = False,
    tool_role: ToolRole = "agent",
    process: bool = False,
    **options: Unpack[Options],
) -> Callable[[Function], Function]: ...
def task(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    tool: bool | Approval = False,
    tool_role: ToolRole = "agent",
    process: bool = False,
    **options: Unpack[Options],
) -> Function | Callable[[Function], Function]:
    """Register this function as a task, by `name` or else by its own. The function is not changed.

    With `tool`, cells may call it: True or "allow" at once, "ask" once a person agrees. `tool_role` is the
    least role that the cell's starter must have. With `process`, each attempt has a process to itself.
    """

    def register(function: Function) -> Function:
        if not callable(function):
            raise Invalid(
                "invalid_task", f"@task goes on a function. To name one, use @task(name={function!r})."
            )
        new = Task(name or function.__name__, function, options)
        new.tool, new.process = (tool, tool_role), process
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
    """Return the task registered for a function, which other decorators may have wrapped since."""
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
    """Convert a task's options to the fields of a task node, and check them."""
    if not options and isinstance(name, str) and name.isidentifier() and len(name) <= 100:
        return {}
    from turnout.definition.wording import suggest

    for unknown in sorted(options.keys() - (known := Options.__annotations__.keys())):
        advice = suggest(unknown, known, "The options are")
        raise Invalid("invalid_task", f'{_place(function)}: @task has no option "{unknown}".{advice}')
    fields = {key: _plain(value) for key, value in sorted(options.items()) if value is not None}
    if type(fields.get("retry")) is int:
        fields["retry"] = {"attempts": fields["retry"]}
    if not isinstance(retry := fields.get("retry", {}), dict):
        advice = 'a number of attempts, or a dict such as {"attempts": 5, "delay": "10s"}'
        raise Invalid("invalid_task", f"{_place(function)}: retry takes {advice}, and not {retry!r}.")
    if fields.pop("retry_on", None) is not None:
        fields["retry"] = retry
        if retry.setdefault("attempts", limits.DEFAULT_ATTEMPTS) == 1:
            raise Invalid("invalid_task", f"{_place(function)}: retry_on needs more than one attempt in all.")
    if isinstance(fields.get("throttle"), dict):
        fields["throttle"].setdefault("key", f"task:{name}")
    if checks_options:
        from turnout.definition.model.tasks import task_workflow  # slow to import

        task_workflow(name, fields, place=_place(function))
    return fields


def _plain(option: object) -> Json:
    if isinstance(option, Mapping):
        return {key: _plain(value) for key, value in option.items()}
    return option.total_seconds() if isinstance(option, timedelta) else option


def _place(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)


def _same_definition(old: Callable[..., Any], new: Callable[..., Any]) -> bool:
    """Whether these are one definition in a module that was loaded twice. Closures share their code."""
    old_code, new_code = (getattr(inspect.unwrap(function), "__code__", None) for function in (old, new))
    return old == new or (old_code is not new_code and _place(old) == _place(new))
