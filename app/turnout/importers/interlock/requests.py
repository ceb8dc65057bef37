"""`fetch` nodes and checks, as `http` nodes."""

import re

from turnout import values
from turnout.importers.interlock import formats as il
from turnout.importers.interlock.bindings import Unconvertible
from turnout.importers.interlock.paths import lookup
from turnout.importers.templates import Code, duration, source, template
from turnout.values import Json

_PLACEHOLDER = re.compile(r"\{\{\s*input\.([^{}\s]+)\s*\}\}")


def request(fetch: il.Request) -> dict[str, Json]:
    if not re.match(r"(?i)https?://[^/?#{}]+($|[/?#])", fetch.url):
        raise Unconvertible("needs an http or https address with a fixed host.")
    if {"{", "}"} & set(_PLACEHOLDER.sub("", fetch.url)):
        raise Unconvertible("has braces in its address that are not {{input.field}}.")
    url = _PLACEHOLDER.sub(lambda found: template(Code(lookup("input", found[1]))), fetch.url)
    fields: dict[str, Json] = {"kind": "http", "url": url}
    if fetch.method != "GET":
        fields["method"] = fetch.method
    query, headers = _as_text(fetch.query), _as_text(fetch.headers)
    body = {}
    if isinstance(fetch.body, il.Fields | il.Fixed | il.FromInput):
        body["body"] = _named(fetch.body.fields) if isinstance(fetch.body, il.Fields) else _value(fetch.body)
        has_type = "content-type" in map(str.lower, headers)
        # Interlock always sends JSON. Turnout would send a string as it is, and a form if the type says so.
        if has_type or isinstance(body["body"], str | Code):
            body["body"] = Code(f"{source(body['body'])} | tojson")
            headers |= {} if has_type else {"Content-Type": "application/json"}
    fields |= template(
        {name: given for name, given in (("query", query), ("headers", headers)) if given} | body
    )
    if not fetch.fail_on_http_error:
        fields["accept"] = ["4xx", "5xx"]
    if fetch.method in ("GET", "HEAD"):
        fields["retry"] = {"attempts": 1}
    return fields | {"timeout": duration(fetch.timeout_ms)}


def _as_text(parameters: list[il.Parameter]) -> dict[str, Json]:
    """Turnout would leave a null out of a query, where Interlock writes it."""
    named = _named(parameters)
    for name, value in named.items():
        if isinstance(value, Code):
            named[name] = Code(f"{value.source} | string")
        elif not isinstance(value, str):
            named[name] = values.dumps(value)
    return named


def _named(parameters: list[il.Parameter]) -> dict[str, Json]:
    named = {parameter.name: _value(parameter.value) for parameter in parameters}
    if len(named) < len(parameters):
        raise Unconvertible("names a parameter, a header or a field twice.")
    return named


def _value(given: il.Fixed | il.FromInput) -> Json:
    return given.value if isinstance(given, il.Fixed) else Code(lookup("input", given.path))
