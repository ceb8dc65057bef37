"""Turns each typed declaration in this package into a function that runs the SQL of the same name.

Parameters after `db` fill the placeholders of their names. One that is a record and names no placeholder
fills them with its fields. An argument that the SQL casts to `json` or `jsonb` is encoded, unless it is text.

| Return type | Result |
|---|---|
| `None` | Nothing. |
| `bool` | Whether there is a row whose first column is true. |
| `Row`, `Row | None` | The only row; the first row, if there is one. |
| `list[Row]`, `Paged[Row]` | All rows; those of a query that is written with `{page_of}`. |
| `dict[Key, Row]` | All rows, by their first column. |

A row is one column, or a tuple or record whose members take the columns in order. Rows nest, and a nested
`Row | None` is None if its first column is NULL. `Json[T]`, `Value` and `frozenset` convert their column.
"""

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import cache, wraps
from itertools import chain, count
from operator import itemgetter
from types import GenericAlias, NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Generic,
    NamedTuple,
    TypeAlias,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
from psycopg.rows import TupleRow

from turnout.store.connections.pools import Connection
from turnout.store.connections.session import Session
from turnout.store.sql import SQL, WRITES
from turnout.values import Value, dumps

T = TypeVar("T")
Json: TypeAlias = Annotated[T, "a column of JSON text"]
Declaration: TypeAlias = Callable[..., Awaitable[object]]


class Pooled(ABC):
    """Lends a query a connection."""

    @abstractmethod
    async def using(self, action: Callable[[Connection], Awaitable[T]]) -> T: ...


Db: TypeAlias = Pooled | Connection


class PageSize(NamedTuple):
    page_bytes: int  # where a page ends
    room: int | None  # a page that is larger is only measured, and comes with no rows


@dataclass
class Paged(Generic[T]):
    rows: list[T]
    cut: bool  # more rows were listed than fit
    bytes: int


def implement(namespace: dict[str, Any]) -> None:
    """Replace each declaration with its query, both here and in the module that declares it."""
    for name, declaration in namespace.items():
        if inspect.iscoroutinefunction(declaration):
            namespace[name] = declaration.__globals__[name] = _query(declaration)


def _query(declaration: Declaration) -> Declaration:
    text, writes = SQL[declaration.__name__], declaration.__name__ in WRITES

    @cache  # Types are inspected at the first call, to keep imports fast.
    def codec() -> tuple[Callable[..., dict[str, object]], Callable[[list[TupleRow]], object]]:
        result = declaration.__annotations__["return"]
        return _argument_binder(declaration, text.decode()), _result_reader(result)

    @wraps(declaration)
    async def query(db: Db, /, *positional: object, **named: object) -> object:
        bind, read = codec()
        arguments = bind(positional, named)

        async def fetch(connection: Connection) -> list[TupleRow]:
            if writes and isinstance(connection, Session):
                connection.meant_to_write = True
            cursor = await connection.execute(text, arguments, binary=True)
            return await cursor.fetchall() if cursor.rownumber is not None else []

        return read(await (db.using(fetch) if isinstance(db, Pooled) else fetch(db)))

    return query


def _argument_binder(declaration: Declaration, text: str) -> Callable[..., dict[str, object]]:
    _, *parameters = inspect.signature(declaration).parameters.values()
    names = [each.name for each in parameters]
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    records = {each.name: fields(each.annotation) for each in parameters if f"%({each.name})s" not in text}
    encoded = set(re.findall(r"%\((\w+)\)s::json", text))

    def bind(positional: tuple[object, ...], named: dict[str, object]) -> dict[str, object]:
        arguments = defaults | named
        arguments.update(zip(names, positional, strict=False))
        for name, members in records.items():
            record = arguments.pop(name)
            arguments = {member: getattr(record, member) for member in members} | arguments
        for name in encoded:
            if (value := arguments[name]) is not None and not isinstance(value, str):
                arguments[name] = dumps(value)
        return arguments

    return bind


def _result_reader(result: Any) -> Callable[[list[TupleRow]], object]:
    if result is None:
        return lambda rows: None
    if result is bool:
        return lambda rows: bool(rows and rows[0][0])
    read, shape = _row_reader(row_type(result), count()), get_origin(result)
    if shape in (list, dict):
        return lambda rows: shape(map(read, rows))
    if shape is Paged:
        return lambda rows: _page(rows, read)
    if required(result) is not result:
        return lambda rows: read(rows[0]) if rows else None
    return lambda rows: read(*rows)


def _page(rows: list[TupleRow], read: Callable[[TupleRow], T]) -> Paged[T]:
    *_, listed, size = rows[0]
    return Paged(list(map(read, rows)) if listed else [], (listed or 0) > len(rows), int(size))


def _row_reader(row: Any, columns: Iterator[int]) -> Callable[[TupleRow], Any]:
    """Return a function that reads this type from a row, taking as many of `columns` as it needs."""
    kind = required(row)
    if members := fields(kind):
        first = next(columns)
        columns = chain([first], columns)
        parts = [_row_reader(member, columns) for member in members.values()]
        make = (lambda *values: values) if get_origin(kind) is tuple else kind
        optional, span = kind is not row, slice(first, first + len(parts))
        if all(isinstance(part, itemgetter) for part in parts):
            return lambda row: None if optional and row[first] is None else make(*row[span])
        return lambda row: None if optional and row[first] is None else make(*[part(row) for part in parts])
    at = next(columns)
    convert: Callable[[Any], object]
    if get_origin(kind) is Annotated and kind.__metadata__ == get_args(Json)[1:]:
        convert = msgspec.json.Decoder(get_args(kind)[0]).decode
    elif kind is Value or get_origin(kind) is frozenset:
        convert = get_origin(kind) or kind
    else:
        return itemgetter(at)
    return lambda row: None if row[at] is None else convert(row[at])


def row_type(result: Any) -> Any:
    """Return the type of one row of a query that has this return type."""
    if get_origin(result) is dict:
        return GenericAlias(tuple, get_args(result))
    return get_args(result)[0] if get_origin(result) in (list, Paged) else required(result)


def required(kind: Any) -> Any:
    """Return `T` for `T | None`, and any other type as it is."""
    is_optional = get_origin(kind) in (Union, UnionType) and get_args(kind)[1:] == (NoneType,)
    return get_args(kind)[0] if is_optional else kind


def fields(kind: Any) -> dict[str, Any]:
    """Return the types of a record's fields by name, or of a tuple's by position. Other types have none."""
    if get_origin(kind) is tuple:
        return {str(position): member for position, member in enumerate(get_args(kind))}
    names = getattr(kind, "__match_args__", ()) if isinstance(kind, type) else ()
    hints = get_type_hints(kind, include_extras=True) if names else {}
    return {name: hints[name] for name in names}
