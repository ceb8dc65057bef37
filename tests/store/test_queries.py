"""Each query's declaration must agree with its SQL, as Postgres reads it."""

import inspect
import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin
from uuid import UUID

import psycopg
import pytest
from psycopg.postgres import types as postgres_types
from psycopg.pq import ExecStatus

import turnout
from tests.support.postgres import new_database
from turnout.store import queries
from turnout.store.queries.binding import Db, Json, Paged, fields, required, row_type
from turnout.store.sql import SQL
from turnout.values import Value

DECLARED = {name: query for name, query in vars(queries).items() if inspect.iscoroutinefunction(query)}
PLACEHOLDER = re.compile(r"%\((\w+)\)s")
PAGE_COLUMNS = 5  # `bytes`, and those that `page_of` and `page_end` add
SENT_AS_TEXT = {
    *("settle_if_direct", "show_read_only", "identify_connection", "has_tables", "analyze_schema"),
    *("begin_own", "commit_own", "roll_back_own", "roll_back_and_await_standby"),
    *("begin_nested", "commit_nested", "roll_back_nested"),
    "is_awaited_diff_for_reader",
}
# What psycopg makes of each type of column.
LOADED = {
    **dict.fromkeys(["text", "name", "varchar"], str),
    **dict.fromkeys(["int2", "int4", "int8"], int),
    **dict.fromkeys(["json", "jsonb"], dict),
    "float8": float,
    "numeric": Decimal,
    "bool": bool,
    "bytea": bytes,
    "timestamptz": datetime,
    "uuid": UUID,
}
# What it sends for each type of argument. For text and for lists, Postgres infers the type.
SENT = {int: "int2", float: "float8", bool: "bool", bytes: "bytea", datetime: "timestamptz", UUID: "uuid"}


@pytest.fixture(scope="module")
def schema(postgres, migrated_template):
    with (
        new_database(postgres, migrated_template) as url,
        psycopg.connect(url, autocommit=True, options="-c search_path=turnout") as db,
    ):
        yield db


def plain(kind):
    """The Python type of a value as it travels: `list[str]` for `frozenset[Literal["a"]] | None`."""
    origin, members = get_origin(kind), get_args(kind)
    if kind in (Value, Any) or (origin is Annotated and members[1:] == get_args(Json)[1:]):
        return str
    if origin is Annotated:
        return plain(members[0])
    if origin is Literal:
        return type(members[0])
    if origin in (Union, UnionType):
        [only] = {plain(member) for member in members if member is not NoneType}
        return only
    if origin in (list, set, frozenset, Sequence, Set, Collection, Iterable):
        member = plain(members[0])
        return member if get_origin(member) is list else list[member]  # An array's type has no dimensions.
    return dict if origin in (dict, Mapping) else kind


def loaded(oid):
    if (info := postgres_types.get(oid)) is None:
        return oid
    kind = LOADED.get(info.name, info.name)
    return list[kind] if oid == info.array_oid else kind


def declared_columns(kind, name=None):
    """Each column's name, if a record gives it one, and its type."""
    if not (members := fields(required(kind))):
        return [(name, plain(kind))]
    return [
        column
        for field, member in members.items()
        for column in declared_columns(member, None if field.isdigit() else field)
    ]


def declared_arguments(query, placeholders):
    _, *parameters = inspect.signature(query).parameters.values()
    arguments = {}
    for each in parameters:
        spread = each.name not in placeholders and fields(each.annotation)
        # The SQL need not use every field of a record, but must use some.
        used = {name: kind for name, kind in (spread or {}).items() if name in placeholders}
        arguments |= used or {each.name: each.annotation}
    return arguments


def describe(db, text, arguments):
    """The name and type of each column that Postgres would return, given arguments of these types."""
    names = list(arguments)
    sent = [
        None if f"%({name})s::json" in text else SENT.get(plain(kind)) for name, kind in arguments.items()
    ]
    numbered = PLACEHOLDER.sub(lambda match: f"${names.index(match[1]) + 1}", text).replace("%%", "%")
    oids = [postgres_types[name].oid if name else 0 for name in sent]
    prepared = db.pgconn.prepare(b"", numbered.encode(), oids)
    assert prepared.status == ExecStatus.COMMAND_OK, prepared.error_message.decode()
    result = db.pgconn.describe_prepared(b"")
    return [(result.fname(at).decode(), loaded(result.ftype(at))) for at in range(result.nfields)]


def is_unnamed(db, column):
    """Postgres names an expression that has no alias for its function or its keyword."""
    keywords = {"?column?", "array", "case", "coalesce", "exists", "greatest", "least", "nullif"}
    return column in keywords or db.execute("SELECT 1 FROM pg_proc WHERE proname = %s", [column]).fetchone()


def check(db, query):
    text, result = SQL[query.__name__].decode(), query.__annotations__["return"]
    placeholders = set(PLACEHOLDER.findall(text))
    arguments = declared_arguments(query, placeholders)
    assert set(arguments) == placeholders, "the arguments differ from the placeholders"
    columns = describe(db, text, arguments)
    if result is None:
        return
    assert (get_origin(result) is Paged) == text.startswith(SQL["page_of"].decode()), "only a page is Paged"
    if get_origin(result) is Paged:
        columns = columns[:-PAGE_COLUMNS]
    declared = declared_columns(row_type(result))
    assert [kind for _, kind in declared] == [kind for _, kind in columns], "the types of the columns differ"
    misnamed = [
        (field, column)
        for (field, _), (column, _) in zip(declared, columns, strict=True)
        if field not in (None, column) and not is_unnamed(db, column)
    ]
    assert not misnamed, "the names of the columns differ"


@pytest.mark.parametrize("name", DECLARED)
def test_a_declaration_agrees_with_postgres(schema, name):
    check(schema, DECLARED[name])


class Swapped(NamedTuple):
    owner: str
    id: str
    roles: list[str]
    queues: list[str] | None
    created_at: datetime


@pytest.mark.parametrize(
    ("name", "argument", "result", "complaint"),
    [
        ("find_token", {"digest": bytes}, None, "arguments differ"),
        ("find_token", {"hash": bytes, "limit": int}, None, "arguments differ"),
        ("find_token", {"hash": int}, None, "operator does not exist"),
        ("find_token", {"hash": bytes}, tuple[str, str], "types of the columns"),
        ("revoke_token", {"id": str}, int, "types of the columns"),
        ("find_token", {"hash": bytes}, Swapped, "names of the columns"),
        ("find_token", {"hash": bytes}, Paged[Swapped], "only a page"),
    ],
)
def test_a_wrong_declaration_is_caught(schema, name, argument, result, complaint):
    async def wrong(): ...

    parameters = [
        inspect.Parameter(each, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=kind)
        for each, kind in {"db": Db, **argument}.items()
    ]
    wrong.__name__, wrong.__signature__ = name, inspect.Signature(parameters)
    wrong.__annotations__["return"] = result
    with pytest.raises(AssertionError, match=complaint):
        check(schema, wrong)


def test_every_query_is_used():
    assert DECLARED.keys() - set(re.findall(r"\bqueries\.(\w+)", source("py"))) == set()


def test_every_query_is_declared():
    """The rest are parts of other queries, or are sent as text to set up a connection or a restore."""
    included = set(re.findall(r"\{(\w+)\}", source("sql")))
    assert SQL.keys() - DECLARED.keys() - included == SENT_AS_TEXT


def test_each_name_is_used_once_and_declared_beside_its_sql():
    names = re.findall(r"^-- name: (\w+)", source("sql"), re.MULTILINE)
    assert len(names) == len(set(names))
    for file in Path(queries.__file__).parent.glob("*.py"):
        if file.stem != "binding":
            for name in re.findall(r"^async def (\w+)", file.read_text(), re.MULTILINE):
                assert f"-- name: {name}\n" in file.with_suffix(".sql").read_text()


def source(suffix):
    return "".join(file.read_text() for file in Path(turnout.__file__).parent.rglob(f"*.{suffix}"))
