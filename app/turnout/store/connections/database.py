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
from turnout.store.embedded.folder import Folder
from turnout.store.embedded.programs import OLDEST_MAJOR
from turnout.store.sql import SQL

_CONNECT_SECONDS = 10
_SETTING, _DIRECT_SETTING = "TURNOUT_DATABASE_URL", "TURNOUT_DIRECT_DATABASE_URL"
# SQLAlchemy's URLs name a driver after the scheme.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>(?P<authority>[^/]*)(?P<path>[^?]*).*)", re.DOTALL)


@contextmanager
def open_database(settings: Settings) -> Iterator[str]:
    """Yield the URL of a database that answers: TURNOUT_DATABASE_URL, or else the embedded server."""
    if settings.database_url is None:
        with embedded_postgres(settings.data_dir) as url:
            yield url
        return
    url = _libpq_url(settings.database_url, _SETTING)
    with connect(url) as connection:
        _check_server(connection.info)
    try:
        yield url
    except psycopg.OperationalError as error:
        raise _cannot_connect(url, error, _SETTING) from None


def has_database(settings: Settings) -> bool:
    """Return whether a database exists already, so that `open_database` would not create one."""
    return settings.database_url is not None or Folder(settings.data_dir).major_version() is not None


def direct_url(settings: Settings, url: str) -> str:
    """Return a URL for the same database that bypasses any pooler, for listening, migrating and backups."""
    if settings.database_url is None or settings.direct_database_url is None:
        return url
    direct = _libpq_url(settings.direct_database_url, _DIRECT_SETTING)
    with connect(url) as usual, connect(direct, _DIRECT_SETTING) as other:
        if _identify(usual)[1:] != _identify(other)[1:]:
            raise Unavailable(
                "database_url", f"{_SETTING} and {_DIRECT_SETTING} must lead to one database, and do not."
            )
    return direct


def require_direct(connection: psycopg.Connection[TupleRow], action: str) -> None:
    """Refuse a pooled connection, on which the action's locks and settings would pass to other clients."""
    if not _identify(connection)[0]:
        raise Unavailable(
            "database_pooled",
            f"Turnout cannot {action} through a connection pooler. "
            f"Set {_DIRECT_SETTING} to the address of Postgres itself.",
        )


def connect(url: str, setting: str = _SETTING) -> psycopg.Connection[TupleRow]:
    """Open one blocking connection in autocommit, for work at start-up."""
    timeout = conninfo_to_dict(url).get("connect_timeout", _CONNECT_SECONDS)
    try:
        return psycopg.connect(
            url, autocommit=True, connect_timeout=timeout, client_encoding="UTF8", prepare_threshold=None
        )
    except (psycopg.OperationalError, psycopg.ProgrammingError, UnicodeError) as error:
        raise _cannot_connect(url, error, setting) from None


def _identify(connection: psycopg.Connection[TupleRow]) -> TupleRow:
    try:
        [row] = connection.execute(SQL["identify_connection"], {"pid": connection.info.backend_pid})
    except psycopg.OperationalError as error:  # A pooler lets clients in while Postgres is away.
        raise _cannot_connect(connection.info.dsn, error, _SETTING) from None
    return row


def _libpq_url(given: str, setting: str) -> str:
    """Check a URL, and put it in libpq's form. libpq's errors are dropped: they may quote the password."""
    refusal = Unavailable(
        "database_url",
        f"{setting} is not a Postgres URL. Write it as postgresql://USER:PASSWORD@HOST:5432/NAME, "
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


def _cannot_connect(url: str, error: Exception, setting: str) -> Unavailable:
    parts = conninfo_to_dict(url)
    place = f"{parts.get('host', 'the local socket')}, port {parts.get('port', 5432)}"
    # psycopg gives no SQLSTATE for a failed connection, only libpq's text.
    reason = str(error).splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
    if "password" in reason:
        advice = f"Check the user and the password in {setting}."
    elif "does not exist" in reason:
        advice = f"Create it, or correct {setting}."
    else:
        advice = f"Check that Postgres is running there, and that {setting} is right."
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
