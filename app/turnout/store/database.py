"""Which database to use, and clear refusals when it cannot be used."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow

from turnout.errors import Unavailable
from turnout.settings import Settings
from turnout.store.embedded import embedded_postgres
from turnout.store.embedded.programs import OLDEST_MAJOR

_CONNECT_SECONDS = 10
# SQLAlchemy's URLs name a driver after the scheme.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>(?P<authority>[^/]*)(?P<path>[^?]*).*)", re.DOTALL)


@contextmanager
def open_database(settings: Settings) -> Iterator[str]:
    """The URL of a database that answers: TURNOUT_DATABASE_URL, or else the embedded server."""
    if settings.database_url is None:
        with embedded_postgres(settings.data_dir) as url:
            yield url
        return
    url = _libpq_url(settings.database_url)
    with connect(url) as connection:
        _check_server(connection.info)
    yield url


def connect(url: str) -> psycopg.Connection[TupleRow]:
    """One blocking connection in autocommit, for work at start-up."""
    timeout = conninfo_to_dict(url).get("connect_timeout", _CONNECT_SECONDS)
    try:
        return psycopg.connect(url, autocommit=True, connect_timeout=timeout, client_encoding="UTF8")
    except (psycopg.OperationalError, psycopg.ProgrammingError, UnicodeError) as error:
        raise _cannot_connect(url, error) from None


def _libpq_url(given: str) -> str:
    """libpq quotes what it cannot parse, which may be the password, so none of its words are passed on."""
    refusal = Unavailable(
        "database_url",
        "TURNOUT_DATABASE_URL is not a Postgres URL. Write it as postgresql://USER:PASSWORD@HOST:5432/NAME, "
        "with only libpq's parameters after a ?, and percent-encode any @ / % or space in the password.",
    )
    match = _URL.fullmatch(given)
    # With a stray @ or /, part of the password would be read, and shown, as the host or the database.
    if not match or match["authority"].count("@") > 1 or "@" in match["path"]:
        raise refusal
    url = f"postgresql://{match['rest']}"
    try:
        port = conninfo_to_dict(url).get("port", "")
    except (psycopg.ProgrammingError, UnicodeError):
        raise refusal from None
    if not re.fullmatch(r"[0-9,]*", str(port)):
        raise refusal
    return url


def _cannot_connect(url: str, error: Exception) -> Unavailable:
    parts = conninfo_to_dict(url)
    place = f"{parts.get('host', 'the local socket')}, port {parts.get('port', 5432)}"
    # psycopg gives no SQLSTATE for a failed connection, only libpq's text.
    reason = str(error).splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
    if "password" in reason:
        advice = "Check the user and the password in TURNOUT_DATABASE_URL."
    elif "does not exist" in reason:
        advice = "Create it, or correct TURNOUT_DATABASE_URL."
    else:
        advice = "Check that Postgres is running there, and that TURNOUT_DATABASE_URL is right."
    return Unavailable("database_unavailable", f"Cannot connect to Postgres at {place}: {reason}. {advice}")


def _check_server(info: psycopg.ConnectionInfo) -> None:
    if (major := info.server_version // 10_000) < OLDEST_MAJOR:
        raise Unavailable(
            "database_version", f"The server is Postgres {major}, and Turnout needs {OLDEST_MAJOR} or later."
        )
    if (encoding := info.parameter_status("server_encoding")) != "UTF8":
        raise Unavailable(
            "database_encoding",
            f'The database "{info.dbname}" is encoded in {encoding}, and Turnout needs UTF8. '
            "Make one with `createdb --encoding=UTF8 --locale=C --template=template0 NAME`.",
        )
