"""What lookups, arithmetic and comparisons mean for JSON values."""

import math
import operator
from collections.abc import Callable
from typing import TypeAlias

from turnout import values
from turnout.definition.expressions.frame import BYTES_PER_OPERATION, ExpressionError, Frame, MissingKey
from turnout.definition.wording import show, type_name
from turnout.values import Json

Operator: TypeAlias = Callable[[Frame, Json, Json], Json]

NUMBERS = (int, float)
_INTEGER_BITS = 4_096
_OUT_OF_RANGE = f"the result is not a finite, real number within the limit of {_INTEGER_BITS:,} bits."


def lookup(owner: str, container: Json, key: Json) -> Json:
    """Return `container[key]`. `owner` names the container in an error."""
    if type(key) is not str and type(key) is not int:
        raise ExpressionError(f"a key of {owner} must be text or a whole number, not {show(key)}.")
    try:
        if isinstance(container, dict):
            return container[str(key)]
        if isinstance(container, list | str) and type(key) is int:
            return container[key]
    except LookupError:
        pass
    raise MissingKey(owner, container, key)


def sliced(frame: Frame, whole: Json, bounds: list[Json]) -> Json:
    if not isinstance(whole, list | str):
        raise ExpressionError(f"only text or a list can be sliced, not {type_name(type(whole))}.")
    part = whole[slice(*bounds)]
    frame.spend(len(part) // (BYTES_PER_OPERATION if isinstance(part, str) else 1))
    return part


def number(value: Json) -> Json:
    """Return the number, or raise if it is not finite or is too large."""
    if type(value) is int and value.bit_length() <= _INTEGER_BITS:
        return value
    if type(value) is float and math.isfinite(value):
        return value
    raise ExpressionError(_OUT_OF_RANGE)


def _arithmetic(symbol: str, calculate: Callable[[Json, Json], Json]) -> Operator:
    def apply(frame: Frame, left: Json, right: Json) -> Json:
        if type(left) not in NUMBERS or type(right) not in NUMBERS:
            hint = " Use ~ to join text." if symbol == "+" and str in (type(left), type(right)) else ""
            raise ExpressionError(
                f"{symbol} cannot be used on {type_name(type(left))} and {type_name(type(right))}.{hint}"
            )
        try:
            result = number(calculate(left, right))
        except ZeroDivisionError:
            raise ExpressionError(f"{show(left)} {symbol} {show(right)} divides by zero.") from None
        except OverflowError:
            raise ExpressionError(_OUT_OF_RANGE) from None
        if type(left) is int and left.bit_length() > 64:
            frame.spend(left.bit_length() // 16)
        if type(result) is int and result.bit_length() > 64:
            frame.spend(result.bit_length() // 16)
        return result

    return apply


def _bounded_power(base: Json, exponent: Json) -> Json:
    are_whole = type(base) is int and type(exponent) is int
    if are_whole and exponent * max(base.bit_length() - 1, 1) > _INTEGER_BITS:
        raise OverflowError
    return base**exponent


_sum = _arithmetic("+", operator.add)
_product = _arithmetic("*", operator.mul)


def _add(frame: Frame, left: Json, right: Json) -> Json:
    if type(left) is not type(right) or not isinstance(left, str | list):
        return _sum(frame, left, right)
    frame.allow_size(frame.weigh(left) + frame.weigh(right) if type(left) is list else len(left) + len(right))
    frame.spend(len(left) + len(right) if type(left) is list else 0)
    return left + right


def _multiply(frame: Frame, left: Json, right: Json) -> Json:
    whole, times = (right, left) if type(left) is int else (left, right)
    if not isinstance(whole, str | list) or type(times) is not int:
        return _product(frame, left, right)
    times = max(times, 0)
    if isinstance(whole, list):
        frame.allow_items(len(whole) * times)
    frame.allow_size((frame.weigh(whole) - 2) * times)
    return whole * times


def equal(frame: Frame, left: Json, right: Json) -> bool:
    if type(left) is not type(right):
        return type(left) in NUMBERS and type(right) in NUMBERS and bool(left == right)
    if not isinstance(left, str | list | dict):
        return bool(left == right)
    if len(left) != len(right):
        return False
    size = frame.weigh(left)
    if isinstance(left, str) or left != right:
        return bool(left == right)
    frame.spend(size)
    return values.equal(left, right)


def contains(frame: Frame, part: Json, whole: Json) -> bool:
    size = frame.weigh(part)
    if isinstance(whole, dict):
        return (str(part) if type(part) is int else part) in whole if type(part) in (str, int) else False
    if isinstance(whole, str) and isinstance(part, str):
        frame.weigh(whole)
        return part in whole
    if not isinstance(whole, list):
        raise ExpressionError(f'"in" cannot look for {type_name(type(part))} in {type_name(type(whole))}.')
    frame.spend(len(whole) * (1 + size // BYTES_PER_OPERATION) // 8)
    if isinstance(part, str):
        return part in whole
    # Python's own search is quick, but takes 1 for true, so each of its finds is checked.
    at = -1
    try:
        while not equal(frame, part, whole[at := whole.index(part, at + 1)]):
            frame.spend(4)
    except ValueError:
        return False
    return True


def _ordering(symbol: str, compare: Callable[[Json, Json], bool]) -> Operator:
    def apply(frame: Frame, left: Json, right: Json) -> bool:
        if type(left) is str and type(right) is str:
            frame.weigh(left)
        elif type(left) not in NUMBERS or type(right) not in NUMBERS:
            raise ExpressionError(
                f"{show(left)} {symbol} {show(right)} needs two numbers or two pieces of text."
            )
        return compare(left, right)

    return apply


ARITHMETIC: dict[str, Operator] = {
    "+": _add,
    "-": _arithmetic("-", operator.sub),
    "*": _multiply,
    "/": _arithmetic("/", operator.truediv),
    "//": _arithmetic("//", operator.floordiv),
    "%": _arithmetic("%", operator.mod),
    "**": _arithmetic("**", _bounded_power),
}

COMPARISONS: dict[str, Operator] = {
    "eq": equal,
    "ne": lambda frame, left, right: not equal(frame, left, right),
    "lt": _ordering("<", operator.lt),
    "lteq": _ordering("<=", operator.le),
    "gt": _ordering(">", operator.gt),
    "gteq": _ordering(">=", operator.ge),
    "in": contains,
    "notin": lambda frame, left, right: not contains(frame, left, right),
}
