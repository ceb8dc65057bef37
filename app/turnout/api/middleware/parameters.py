"""Refusing the query parameters that Litestar would ignore, or `?staus=failed` would list every run."""

from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from litestar.params import QueryParameter
from litestar.types import Scope

from turnout.definition.wording import shorten, show, suggest
from turnout.errors import Invalid, Problem


def check_query(scope: Scope) -> None:
    known, seen = _may_repeat(scope["route_handler"]), set()
    for name, _ in parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True):
        if name not in known:
            hint = suggest(name, known, "It has") or " It has none."
            raise _refusal(name, f"This call has no query parameter {show(name)}.{hint}")
        if name in seen and not known[name]:
            raise _refusal(name, f"The query parameter {show(name)} takes one value. Give it once.")
        seen.add(name)


def _refusal(name: str, message: str) -> Invalid:
    return Invalid("invalid_request", message, [Problem(message, shorten(name))])


@cache
def _may_repeat(handler: Any) -> dict[str, bool]:
    """Each of the route's query parameters, and whether it takes a list."""
    return {
        field.kwarg_definition.name or name: field.is_non_string_sequence
        for name, field in handler.parsed_fn_signature.parameters.items()
        if isinstance(field.kwarg_definition, QueryParameter)
    }
