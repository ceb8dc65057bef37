"""Which of the project's databases is Turnout's, and how to reach it without Django."""

from typing import Any
from urllib.parse import quote, urlencode

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.connection import ConnectionProxy


def alias() -> str:
    return getattr(settings, "TURNOUT_DATABASE", DEFAULT_DB_ALIAS)


def connection() -> BaseDatabaseWrapper:
    """Return this thread's connection. Raises `ImproperlyConfigured` if Turnout cannot use it."""
    name = alias()
    if not isinstance(name, str) or name not in connections:
        raise ImproperlyConfigured(
            f"TURNOUT_DATABASE must be the alias of one of DATABASES: {', '.join(connections)}."
        )
    found = connections[name]
    if found.vendor != "postgresql":
        raise ImproperlyConfigured(
            f'Turnout needs PostgreSQL, and DATABASES["{name}"] has the engine '
            f"{found.settings_dict['ENGINE']}. Change that, or name another alias in TURNOUT_DATABASE."
        )
    if (driver := found.Database.__name__) != "psycopg":  # type: ignore[attr-defined]
        raise ImproperlyConfigured(
            f'Turnout needs psycopg 3, and DATABASES["{name}"] uses {driver}. Django prefers psycopg 3, so '
            "either it cannot be imported or the engine does not support it. Install psycopg[binary]."
        )
    return found


def proxy() -> object:
    """Return a stand-in for the connection of whichever thread uses it."""
    return ConnectionProxy(connections, connection().alias)


def url(**changes: Any) -> str:
    """Return the database's URL as of now: during tests, that of the test database."""
    from psycopg.pq import Conninfo

    found = connection()
    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    given = {name: value for name, value in found.get_connection_params().items() if name in known}
    if role := found.settings_dict["OPTIONS"].get("assume_role"):
        escaped = role.replace("\\", "\\\\").replace(" ", "\\ ")
        given["options"] = f"{given.get('options', '')} -c role={escaped}".lstrip()
    parameters = {name: value for name, value in (given | changes).items() if value is not None}
    return f"postgresql://?{urlencode(parameters, quote_via=quote)}"
