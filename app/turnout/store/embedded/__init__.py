"""The Postgres that Turnout runs for itself when it is given no database."""

from turnout.store.embedded.sharing import embedded_postgres

__all__ = ["embedded_postgres"]
