"""The filters for lists and objects, and the functions `range` and `fail`."""

from collections.abc import Callable, Hashable
from functools import partial

from turnout.definition.expressions.filters import ABSENT, FILTERS
from turnout.definition.expressions.frame import ExpressionError, Frame, Missing
from turnout.definition.expressions.functions import Table
from turnout.definition.expressions.operators import ARITHMETIC, NUMBERS, lookup
from turnout.definition.wording import path_step, show
from turnout.values import Json, equality_key

__all__ = ["FILTERS", "FUNCTIONS", "attribute_keys", "object_key"]

FUNCTIONS = Table("function")

_Attribute = str | int | None  # a dotted path into each item, or None for the item itself


@FUNCTIONS.add("range")
def _range(frame: Frame, start: int, stop: int | None = None, step: int = 1) -> list[int]:
    start, stop = (0, start) if stop is None else (start, stop)
    if step == 0 or max(abs(start), abs(stop)) >= 2**62:
        raise ExpressionError("range takes bounds within the limit of 62 bits, and a step that is not 0.")
    numbers = range(start, stop, step)
    frame.allow_items(len(numbers))
    return list(numbers)


@FUNCTIONS.add("fail")
def _fail(frame: Frame, message: str) -> Json:
    raise ExpressionError(message)


def attribute_keys(attribute: str | int) -> list[str | int]:
    """Split a dotted path, such as `author.names.0`, into its keys."""
    return [
        int(key) if key.isdecimal() and str(int(key)) == key else key for key in str(attribute).split(".")
    ]


def _pluck(frame: Frame, items: list[Json], attribute: _Attribute) -> list[Json]:
    frame.spend(len(items))
    if attribute is None:
        return items
    frame.spend(len(str(attribute)))
    owner = "item"
    for key in attribute_keys(attribute):
        frame.spend(2 * len(items))
        try:
            items = [lookup(owner, item, key) for item in items]
        except Missing as missing:
            raise ExpressionError(str(missing)) from None
        owner += path_step(key)
    return items


def _comparison_keys(
    frame: Frame, items: list[Json], case_sensitive: bool, attribute: _Attribute
) -> list[Json]:
    keys = _pluck(frame, items, attribute)
    frame.weigh(keys)
    return keys if case_sensitive else [key.lower() if type(key) is str else key for key in keys]


def _sort_keys(frame: Frame, items: list[Json], case_sensitive: bool, attribute: _Attribute) -> list[Json]:
    keys = _comparison_keys(frame, items, case_sensitive, attribute)
    types = set(map(type, keys))
    if not any(types <= allowed for allowed in ({str}, {*NUMBERS}, {bool}, {list})):
        raise ExpressionError(
            "only all numbers or all text can be put in order. For objects, name the key: attribute='name'."
        )
    return keys


@FILTERS.add("length", "count")
def _length(frame: Frame, value: list[Json] | dict[str, Json] | str) -> int:
    return len(value)


@FILTERS.add("list")
def _list(frame: Frame, value: list[Json] | dict[str, Json] | str) -> list[Json]:
    if isinstance(value, list):
        return value
    frame.allow_items(len(value))
    return list(value)


def _not_empty(name: str, value: list[Json] | str) -> Json:
    if not value:
        raise Missing(
            f'the filter "{name}" was given nothing to choose from. Add | default(...) to allow that.'
        )
    return value


@FILTERS.add("first")
def _first(frame: Frame, value: list[Json] | str) -> Json:
    return _not_empty("first", value)[0]


@FILTERS.add("last")
def _last(frame: Frame, value: list[Json] | str) -> Json:
    return _not_empty("last", value)[-1]


def _extreme(
    choose: Callable[[list[Json]], Json],
    frame: Frame,
    value: list[Json],
    case_sensitive: bool = False,
    attribute: _Attribute = None,
) -> Json:
    keys = _sort_keys(frame, _not_empty(choose.__name__, value), case_sensitive, attribute)
    return value[keys.index(choose(keys))]


FILTERS.add("min")(partial(_extreme, min))
FILTERS.add("max")(partial(_extreme, max))


@FILTERS.add("sort")
def _sort(
    frame: Frame,
    value: list[Json],
    reverse: bool = False,
    case_sensitive: bool = False,
    attribute: _Attribute = None,
) -> list[Json]:
    frame.allow_items(len(value))
    keys = _sort_keys(frame, value, case_sensitive, attribute)
    return [value[at] for at in sorted(range(len(value)), key=keys.__getitem__, reverse=reverse)]


@FILTERS.add("reverse")
def _reverse(frame: Frame, value: list[Json] | str) -> list[Json] | str:
    frame.spend(len(value))
    return value[::-1]


def _groups(frame: Frame, items: list[Json], keys: list[Json]) -> list[list[Json]]:
    frame.allow_items(len(items))
    frame.spend(frame.weigh([key for key in keys if type(key) is not str]) // 2)
    groups: dict[Hashable, list[Json]] = {}
    for item, key in zip(items, keys, strict=True):
        groups.setdefault(equality_key(key), []).append(item)
    return list(groups.values())


@FILTERS.add("unique")
def _unique(
    frame: Frame, value: list[Json], case_sensitive: bool = True, attribute: _Attribute = None
) -> list[Json]:
    keys = _comparison_keys(frame, value, case_sensitive, attribute)
    return [group[0] for group in _groups(frame, value, keys)]


@FILTERS.add("groupby")
def _groupby(frame: Frame, value: list[Json], attribute: str | int) -> list[Json]:
    ordered = _sort(frame, value, case_sensitive=True, attribute=attribute)
    groups = _groups(frame, ordered, _pluck(frame, ordered, attribute))
    keys = _pluck(frame, [group[0] for group in groups], attribute)
    return frame.collect([key, group] for key, group in zip(keys, groups, strict=True))


@FILTERS.add("sum")
def _sum(frame: Frame, value: list[Json], attribute: _Attribute = None, start: int | float = 0) -> Json:
    frame.spend(2 * len(value))
    add, total = ARITHMETIC["+"], start
    for item in _pluck(frame, value, attribute):
        total = add(frame, total, item)
    return total


@FILTERS.add("join")
def _join(frame: Frame, value: list[Json], d: str = "", attribute: _Attribute = None) -> str:
    frame.spend(len(value))
    texts = [frame.text(item) for item in _pluck(frame, value, attribute)]
    frame.allow_size(sum(map(len, texts)) + len(d) * len(texts))
    return d.join(texts)


@FILTERS.add("batch")
def _batch(frame: Frame, value: list[Json], linecount: int, fill_with: Json = ABSENT) -> list[Json]:
    if linecount < 1:
        raise ExpressionError('the filter "batch" needs a size of at least 1.')
    frame.allow_items(len(value))
    if fill_with is not ABSENT:
        value = ARITHMETIC["+"](frame, value, ARITHMETIC["*"](frame, [fill_with], -len(value) % linecount))
    return [value[at : at + linecount] for at in range(0, len(value), linecount)]


@FILTERS.add("flatten")
def _flatten(frame: Frame, value: list[Json]) -> list[Json]:
    frame.spend(len(value))
    lists = [item if isinstance(item, list) else [item] for item in value]
    frame.spend(sum(map(len, lists)))
    return [item for each in lists for item in each]


@FILTERS.add("keys")
def _keys(frame: Frame, value: dict[str, Json]) -> list[str]:
    frame.spend(len(value))
    return list(value)


@FILTERS.add("values")
def _values(frame: Frame, value: dict[str, Json]) -> list[Json]:
    frame.spend(len(value))
    return list(value.values())


@FILTERS.add("items")
def _items(frame: Frame, value: dict[str, Json]) -> list[Json]:
    frame.allow_items(len(value))
    return [[key, member] for key, member in value.items()]


@FILTERS.add("fromitems")
def _fromitems(frame: Frame, value: list[Json]) -> dict[str, Json]:
    frame.allow_items(len(value))
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in value):
        raise ExpressionError('the filter "fromitems" takes a list of [key, value] pairs.')
    return {object_key(key): member for key, member in value}


def object_key(key: Json) -> str:
    if type(key) is not str and type(key) is not int:
        raise ExpressionError(f"an object's key must be text or a whole number, not {show(key)}.")
    return str(key)


@FILTERS.add("merge")
def _merge(frame: Frame, value: dict[str, Json] | list[Json], *others: dict[str, Json]) -> dict[str, Json]:
    merged: dict[str, Json] = {}
    for each in frame.collect([*value, *others] if isinstance(value, list) else [value, *others]):
        if not isinstance(each, dict):
            raise ExpressionError(f'the filter "merge" takes objects, not {show(each)}.')
        frame.spend(2 + len(each) // 2)
        merged |= each
    return merged
