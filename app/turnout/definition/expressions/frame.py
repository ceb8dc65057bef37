"""One evaluation of an expression: its variables, its budget, and the errors that end it.

Work is charged before it is done, and a value is measured before it goes into a list or an object. So no
value is ever much larger as JSON than the limit, however often it repeats another.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import msgspec

from turnout import limits, values
from turnout.definition.wording import path_step, suggest, type_name
from turnout.values import Json

OPERATIONS = 10_000_000
BYTES_PER_OPERATION = 32
OPERATIONS_PER_NEW_ITEM = 5

_encode = msgspec.json.Encoder().encode


class ExpressionError(Exception):
    """An expression cannot be compiled or evaluated. The text names the cause."""


class Missing(ExpressionError):
    """A value that is not there, which `default` and `is defined` can cover."""


class MissingKey(Missing):
    """A key that is not there. Its message is built only when shown, as suggesting a spelling is slow."""

    def __init__(self, owner: str, container: Json, key: Json) -> None:
        self.owner, self.container, self.key = owner, container, key

    def __str__(self) -> str:
        head = f"{self.owner}{path_step(self.key)} is missing"
        if isinstance(self.container, dict) and self.container:
            return f"{head}.{suggest(str(self.key), self.container, 'The keys there are')}"
        if isinstance(self.container, dict):
            return f"{head}: {self.owner} is an empty object."
        if isinstance(self.container, list):
            return f"{head}: {self.owner} is a list of length {len(self.container)}."
        return f"{head}: {self.owner} is {type_name(type(self.container))}."


class Frame:
    __slots__ = ("escape", "left", "locals", "scope")

    def __init__(
        self, scope: Mapping[str, Json], escape: "Callable[[Frame, str, int], str] | None" = None
    ) -> None:
        """`escape` is given each value that is written into text, and its position there."""
        self.scope = scope
        self.escape = escape
        self.locals: dict[str, Json] = {}
        self.left = OPERATIONS

    def spend(self, operations: int) -> None:
        self.left -= operations
        if self.left < 0:
            raise ExpressionError(
                f"the expression needs more than the limit of {OPERATIONS:,} operations. "
                "Do this work in a script or a task."
            )

    def allow_size(self, size: int) -> None:
        """Check the size of a value that is about to be built, and charge for it."""
        check_size(size)
        self.spend(size // BYTES_PER_OPERATION)

    def allow_items(self, count: int) -> None:
        self.spend(count * OPERATIONS_PER_NEW_ITEM)

    def weigh(self, value: Json) -> int:
        """Charge for traversing a value, and return its size."""
        size = len(value) + 2 if type(value) is str else len(_encode(value))
        if size >= BYTES_PER_OPERATION:
            self.spend(size // BYTES_PER_OPERATION)
        return size

    def collect(self, members: Iterable[Json]) -> list[Json]:
        collected, size = [], 0
        for member in members:
            size += self.weigh(member)
            check_size(size)
            collected.append(member)
        return collected

    def text(self, value: Json) -> str:
        """Return text as it is, and anything else as JSON."""
        text = value if type(value) is str else values.dumps(value)
        if len(text) >= BYTES_PER_OPERATION:
            self.allow_size(len(text))
        return text


def check_size(size: int) -> None:
    if size > limits.BUILT_VALUE_BYTES:
        most = limits.BUILT_VALUE_BYTES // limits.MIB
        raise ExpressionError(f"the expression builds a value larger than the limit of {most} MiB.")


Evaluate: TypeAlias = Callable[[Frame], Json]


def constant(value: Json) -> Evaluate:
    return lambda frame: value
