"""What can be told about an `http` node before it runs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from turnout.definition.expressions import ExpressionError
from turnout.definition.expressions.syntax import has_expression
from turnout.definition.expressions.template import is_single_expression
from turnout.definition.model.spec import HttpNode
from turnout.definition.reading.documents import Fault
from turnout.definition.wording import show

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_FRAMING_HEADERS = {"content-length", "transfer-encoding"}
_BEGINNINGS = ("http://", "https://", "{{", "{%", "http{", "https{")


def request_faults(node: HttpNode) -> Iterator[Fault]:
    url = node.url.strip()
    if not url.lower().startswith(_BEGINNINGS):
        yield Fault(("url",), f"has the address {show(url)}, which must start with http:// or https://.")
    elif not has_expression(url) and not _is_whole(url):
        yield Fault(("url",), f"has the address {show(url)}, whose host or port cannot be read.")
    if node.body is not None and not node.gives("method"):
        yield Fault(("body",), 'has a body but no "method", so it would be a GET. Add "method: POST".')
    with suppress(ExpressionError):  # reported with the node's other expressions
        if isinstance(node.query, str) and not is_single_expression(node.query):
            yield Fault(("query",), 'needs an object as "query", such as {page: 2}, or one expression.')
    seen = set()
    for name, value in node.headers.items():
        at = ("headers", name)
        if not _HEADER_NAME.fullmatch(name):
            yield Fault(at, f"has the header {show(name)}, but a name is one word, such as X-Api-Key.")
        elif name.lower() in _FRAMING_HEADERS:
            yield Fault(at, f"sets the header {show(name)}, which Turnout works out. Leave it out.")
        elif name.lower() in seen:
            yield Fault(at, f"sets the header {show(name)} twice: upper and lower case mean the same.")
        elif not has_expression(value) and CONTROL_CHARACTER.search(value.strip()):
            yield Fault(at, f"has a line break or another control character in the header {show(name)}.")
        seen.add(name.lower())


def _is_whole(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        return False
