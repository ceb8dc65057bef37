"""From what a caller gives to checked orders."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import timedelta
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace

from turnout import limits, tasks, wire
from turnout.errors import Invalid, TurnoutError
from turnout.jobs.backends import Order
from turnout.jobs.inputs import inputs_of
from turnout.tasks import Task
from turnout.traces import current_traceparent
from turnout.typed_values import encode_input
from turnout.values import Value

_BATCH_CHARS = limits.MIB
_KEPT_BYTES = 8 * limits.MIB  # room for encoded inputs
_VALUE_BYTES = 100  # what each takes beside its text


def request_for(name: str, options: Mapping[str, Any]) -> wire.StartRun:
    """Check the options of an enqueue, and return its request, as yet with no input."""
    given = {option: value for option, value in options.items() if value is not None}
    if isinstance(given.get("delay"), timedelta):
        given["delay"] = given["delay"].total_seconds()
    try:
        return msgspec.convert({"workflow": name, **given}, wire.StartRun)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_request", f"enqueue cannot use its arguments: {error}.") from None


def of_target(target: Any, input: object, options: Mapping[str, Any]) -> Order:
    """Order a task's function, or the name of a workflow or a task, with its whole input."""
    task = None if isinstance(target, str) else tasks.task_of(target)
    request = request_for(task.name if task else target, options)
    if task:
        value = inputs_of(task).of_input(input)
    elif namesake := tasks.registered().get(request.workflow.removeprefix("task:")):
        value = inputs_of(namesake).encode(input)  # The name may turn out to be a workflow's.
    else:
        value = encode_input(input, "The input")
    return _order(request, value, task)


def of_call(
    task: Task, request: wire.StartRun, args: tuple[object, ...], kwargs: Mapping[str, object]
) -> Order:
    return _order(request, inputs_of(task).of_call(args, kwargs), task)


def batches(task: Task, request: wire.StartRun, inputs: Iterable[object]) -> Iterator[list[Order]]:
    """Order a job for each input, a batch at a time. All of a collection are checked before the first."""
    if request.key is not None:
        raise Invalid("invalid_request", "A key stands for one job, so enqueue_many cannot use one.")
    if isinstance(inputs, str | bytes | Mapping):
        kind = type(inputs).__name__
        raise Invalid("invalid_request", f"enqueue_many takes a list of inputs, not a {kind}.")
    batch: list[Order] = []
    chars = 0
    for value in _all_checked(task, inputs) if isinstance(inputs, Collection) else _encoded(task, inputs):
        if batch and (len(batch) == limits.BATCH_RUNS or chars + len(value.text) > _BATCH_CHARS):
            yield batch
            batch, chars = [], 0
        batch.append(_order(request, value, task))
        chars += len(value.text)
    if batch:
        yield batch


def _order(request: wire.StartRun, input: Value, task: Task | None) -> Order:
    return Order(replace(request, input=input.data, traceparent=current_traceparent()), task)


def _all_checked(task: Task, inputs: Collection[object]) -> Iterator[Value]:
    """Check all of these inputs, and then yield them. Those that find no room are encoded a second time."""
    kept: list[str] = []
    room = _KEPT_BYTES
    for value in _encoded(task, inputs):
        if room > 0:
            kept.append(value.text)
            room -= len(value.text) + _VALUE_BYTES
    yield from (Value(text) for text in kept)  # Each is parsed as it is used, and then let go.
    if room <= 0:
        yield from _encoded(task, inputs, len(kept))


def _encoded(task: Task, inputs: Iterable[object], first: int = 0) -> Iterator[Value]:
    encode = inputs_of(task).of_input
    for index, input in enumerate(islice(inputs, first, None), first):
        try:
            yield encode(input)
        except TurnoutError as refusal:
            refusal.message = f"Item {index}: {refusal.message}"
            raise
