"""Choosing the backend of an enqueue."""

from turnout.enqueueing.shared import close as close
from turnout.enqueueing.shared import database_backend, server_backend
from turnout.jobs import backends
from turnout.jobs.backends import Backend
from turnout.settings import Settings


def choose(connection: object) -> Backend:
    if connection is not None:
        from turnout.enqueueing.connections import ConnectionBackend  # A server's clients do without psycopg.

        return ConnectionBackend(connection)
    settings = Settings.from_environment()
    if settings.database_url or (backends.in_worker and not settings.url):
        return database_backend(settings.database_url or str(settings.data_dir), settings)
    return server_backend(settings.url, settings.token, settings.data_dir)
