"""One evaluation's names and budget.

Work is paid for before it is done, and a value is weighed before it goes into a list or an object. So no
value is ever much larger as JSON than the limit, however often it repeats another.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import msgspec

from turnout import limits, values
from turnout.definition.expressions.failures import ExpressionError
from turnout.values import Json

OPERATIONS = 10_000_000
BYTES_PER_OPERATION = 32
OPERATIONS_PER_NEW_ITEM = 5

_encode = msgspec.json.Encoder().encode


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
        """Pay for text, or a value, of this size."""
        check_size(size)
        self.spend(size // BYTES_PER_OPERATION)

    def allow_items(self, count: int) -> None:
        self.spend(count * OPERATIONS_PER_NEW_ITEM)

    def weigh(self, value: Json) -> int:
        """Pay for going through all of a value, and give its size."""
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
        """Text as it is, and anything else as JSON."""
        text = value if type(value) is str else values.dumps(value)
        if len(text) >= BYTES_PER_OPERATION:
            self.allow_size(len(text))
        return text


def check_size(size: int) -> None:
    if size > limits.BUILT_VALUE_BYTES:
        most = limits.BUILT_VALUE_BYTES // limits.MIB
        raise ExpressionError(f"the expression builds a value larger than the limit of {most} MiB.")


Evaluate: TypeAlias = Callable[[Frame], Json]
