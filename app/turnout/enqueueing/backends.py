"""Choosing the backend of an enqueue."""

import os

from turnout.enqueueing.shared import close as close
from turnout.enqueueing.shared import database_backend, server_backend
from turnout.jobs.backends import Backend
from turnout.settings import WORKER_DATABASE, Settings


def choose(connection: object) -> Backend:
    if connection is not None:
        from turnout.enqueueing.connections import ConnectionBackend  # A server's clients do without psycopg.

        return ConnectionBackend(connection)
    settings = Settings.from_environment()
    if settings.database_url:
        return database_backend(settings.database_url, settings)
    if not settings.url and (workers := os.environ.get(WORKER_DATABASE)):
        return database_backend(workers)
    return server_backend(settings.url, settings.token, settings.data_dir)
