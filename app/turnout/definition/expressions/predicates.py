"""The tests that come after `is`, as in `x is even`."""

from turnout import values
from turnout.definition.expressions.frame import ExpressionError, Frame
from turnout.definition.expressions.functions import Table
from turnout.definition.expressions.operators import ARITHMETIC, COMPARISONS
from turnout.definition.wording import show
from turnout.values import Json

_DIGEST_OPERATIONS = 10
TESTS = Table("test", special=("defined", "undefined"))


def _type_test(names: str, *types: type) -> None:
    TESTS.add(*names.split())(lambda frame, value: type(value) in types)


_type_test("null none", type(None))
_type_test("boolean", bool)
_type_test("string", str)
_type_test("number", int, float)
_type_test("integer", int)
_type_test("float", float)
_type_test("list", list)
_type_test("object mapping", dict)

TESTS.add("true")(lambda frame, value: value is True)
TESTS.add("false")(lambda frame, value: value is False)
TESTS.add("eq", "equalto", "==")(COMPARISONS["eq"])
TESTS.add("ne", "!=")(COMPARISONS["ne"])
TESTS.add("lt", "lessthan", "<")(COMPARISONS["lt"])
TESTS.add("le", "<=")(COMPARISONS["lteq"])
TESTS.add("gt", "greaterthan", ">")(COMPARISONS["gt"])
TESTS.add("ge", ">=")(COMPARISONS["gteq"])
TESTS.add("in")(COMPARISONS["in"])
TESTS.add("divisibleby")(lambda frame, value, num: not ARITHMETIC["%"](frame, value, num))


@TESTS.add("even")
def _even(frame: Frame, value: int) -> bool:
    return value & 1 == 0


@TESTS.add("odd")
def _odd(frame: Frame, value: int) -> bool:
    return value & 1 == 1


@TESTS.add("startswith")
def _starts(frame: Frame, value: str, prefix: str) -> bool:
    frame.weigh(prefix)
    return value.startswith(prefix)


@TESTS.add("endswith")
def _ends(frame: Frame, value: str, suffix: str) -> bool:
    frame.weigh(suffix)
    return value.endswith(suffix)


@TESTS.add("sampled")
def _sampled(frame: Frame, value: Json, fraction: int | float) -> bool:
    """Whether the value's digest is in the lowest `fraction`, so a larger sample contains a smaller."""
    if not 0 <= fraction <= 1:
        raise ExpressionError(f'the test "sampled" takes a fraction from 0 to 1, not {show(fraction)}.')
    frame.weigh(value)
    frame.spend(_DIGEST_OPERATIONS)
    return int(values.digest(value)[:12], 16) < fraction * 16**12
