"""Build a request from a node's fields, and the next request from a redirect."""

import re
from base64 import b64encode
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote, urlencode, urljoin, urlsplit

from yarl import URL

from turnout import values
from turnout.definition.checks.kinds import CONTROL_CHARACTER
from turnout.definition.expressions import Template
from turnout.definition.model.spec import HttpNode
from turnout.definition.wording import shorten, show, type_name
from turnout.values import Json
from turnout.worker.fields import Fields, unusable

_HOST = re.compile(r"\s*https?://(?:[^/?#]*@)?(\[[^]/?#]*\]|[^/?#:]*)", re.IGNORECASE)
_LEFT_AS_WRITTEN = "%/?:@!$&'()*+,;=[]"
_FORM = "application/x-www-form-urlencoded"
# Any other header may be a credential, whatever it is called.
_HARMLESS_HEADERS = {"accept", "accept-language", "content-type", "idempotency-key", "range", "user-agent"}


@dataclass(frozen=True, slots=True)
class Request:
    """A request to send. `shown` is for messages. A `trusted` host is the author's, and may be private."""

    method: str
    url: URL
    headers: dict[str, str]
    body: bytes | None
    trusted: bool
    shown: str


class RedirectRefused(Exception):
    """A redirect is unsafe or invalid. The message says why."""


def build_request(node: HttpNode, fields: Fields, step_id: str) -> Request:
    address = fields.evaluate("url", Template.url).strip()
    shown = _shown(address, fields)
    try:
        url = _parse(address, _query(fields))
    except ValueError:
        raise unusable("url", f"{show(shown)} is not a whole http:// or https:// address.") from None
    outline = fields.evaluate("url", partial(Template.outline, keeping=fields.secrets.values.values()))
    if _HOST.match(outline) and _dot_segments(address) > _dot_segments(outline):
        raise unusable("url", f'a value of "." or ".." would change the path of {show(shown)}.')
    trusted = fields.templates["url"].names <= {"secrets"} or _host(outline) == _host(address) != ""

    headers = {name: _header(name, fields) for name in node.headers}
    defaults = {"Idempotency-Key": step_id, "User-Agent": "turnout"}
    if url.user or url.password:
        credentials = b64encode(f"{url.user or ''}:{url.password or ''}".encode())
        defaults["Authorization"] = f"Basic {credentials.decode()}"
    body = None
    if "body" in fields.templates:
        body, defaults["Content-Type"] = _body(fields, _find(headers, "content-type") or "")
    headers.update({name: value for name, value in defaults.items() if _find(headers, name.lower()) is None})
    return Request(node.method, url.with_user(None), headers, body, trusted, f"{node.method} {shown}")


def redirected_request(request: Request, status: int, location: str, fields: Fields) -> Request:
    old = request.url
    try:
        address = urljoin(str(old), location)
        url = _parse(address).with_user(None)
    except ValueError:
        raise RedirectRefused("its Location is not an http:// or https:// address") from None
    method, headers, body = request.method, request.headers, request.body
    if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
        method, body = "GET", None
        headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}

    same_host = url.raw_host == old.raw_host
    upgraded = (old.scheme, old.port, url.scheme, url.port) == ("http", 80, "https", 443)
    if not same_host or not (upgraded or (url.scheme, url.port) == (old.scheme, old.port)):
        if fields.secrets.mask(address) != address or (body is not None and fields.reads_secrets("body")):
            raise RedirectRefused("that would take a secret to another host")
        headers = {
            name: value
            for name, value in headers.items()
            if name.lower() in _HARMLESS_HEADERS and not fields.reads_secrets(f"headers.{name}")
        }
    trusted = request.trusted and same_host
    return Request(method, url, headers, body, trusted, request.shown)


def _parse(address: str, more_query: str = "") -> URL:
    """Parse an address, keeping its escapes, since a signed address breaks if one is changed."""
    url, parts = URL(address), urlsplit(address)
    if url.scheme not in ("http", "https") or not url.host or CONTROL_CHARACTER.search(address):
        raise ValueError(address)
    return URL.build(
        scheme=url.scheme,
        authority=url.raw_authority,
        path=quote(parts.path, _LEFT_AS_WRITTEN),
        query_string="&".join(filter(None, [quote(parts.query, _LEFT_AS_WRITTEN), more_query])),
        encoded=True,
    )


def _shown(address: str, fields: Fields) -> str:
    """Format an address for messages, without its user and query, which may hold credentials."""
    return shorten(re.sub(r"(?<=://)[^/?#]*@", "", fields.secrets.mask(address), count=1).split("?")[0], 200)


def _host(address: str) -> str:
    return match[1] if (match := _HOST.match(address)) else ""


def _dot_segments(address: str) -> int:
    return sum(segment in (".", "..") for segment in re.split("[?#]", address)[0].split("/"))


def _query(fields: Fields) -> str:
    query = fields.evaluate("query", Template.value) if "query" in fields.templates else None
    if not isinstance(query, dict | None):
        raise unusable("query", f"the expression must give an object, but gave {type_name(type(query))}.")
    return _form(query or {})


def _form(data: dict[str, Json]) -> str:
    """Encode data as a form or a query. A list repeats its key, and null leaves it out."""
    pairs = [
        (key, value if isinstance(value, str) else values.dumps(value))
        for key, given in data.items()
        for value in (given if isinstance(given, list) else [given])
        if value is not None
    ]
    return urlencode(pairs, quote_via=quote)


def _header(name: str, fields: Fields) -> str:
    value = fields.evaluate(f"headers.{name}", Template.text).strip()
    if CONTROL_CHARACTER.search(value):
        raise unusable(f"headers.{name}", "the value has a line break or another control character.")
    return value


def _find(headers: dict[str, str], lower_name: str) -> str | None:
    return next((value for name, value in headers.items() if name.lower() == lower_name), None)


def _body(fields: Fields, content_type: str) -> tuple[bytes, str]:
    body = fields.evaluate("body", Template.value)
    if isinstance(body, str):
        return body.encode(), "text/plain; charset=utf-8"
    if isinstance(body, dict) and content_type.lower().startswith(_FORM):
        return _form(body).encode(), _FORM
    return values.dumps(body).encode(), "application/json"
