"""Real Postgres for tests: a fresh database on a shared server, or a whole server to stop and crash."""

import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
from psycopg import sql

from tests.support import invariants
from tests.support.waiting import wait_until
from turnout.store.embedded import embedded_postgres, server
from turnout.store.embedded.folder import Folder
from turnout.store.schema import migrate


def with_database(url, name):
    return urlsplit(url)._replace(path=f"/{name}").geturl()


@contextmanager
def new_database(postgres, template="template0"):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(
            sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(*map(sql.Identifier, (name, template)))
        )
    try:
        yield with_database(postgres, name)
    finally:
        with psycopg.connect(postgres, autocommit=True) as admin:
            admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))


def kill_postgres(postmaster):
    """`kill -9` a server and all of its processes, as a power cut would."""
    postmaster.suspend()
    processes = [*postmaster.children(), postmaster]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: not any(map(server.is_alive, processes)))


class OwnPostgres:
    """A server with no keeper: it stays down until the test starts it again, at the same `url`."""

    def __init__(self, folder, url):
        self.url = url
        self._folder = folder
        self._life = ExitStack()
        self._postmaster = None

    def start(self):
        """Returns once the server accepts connections. Does nothing if it is running."""
        if self._postmaster is None:
            self._postmaster = self._life.enter_context(server.running(self._folder))

    def stop(self):
        self._life.close()
        self._postmaster = None

    def crash(self):
        kill_postgres(self._postmaster)
        self.stop()


@pytest.fixture(scope="session")
def postgres():
    """The superuser's URL of an embedded server. Each pytest-xdist worker has its own."""
    with tempfile.TemporaryDirectory(prefix="turnout-") as folder, embedded_postgres(Path(folder)) as url:
        yield url


@pytest.fixture(scope="session")
def migrated_template(postgres):
    with new_database(postgres) as url:
        migrate(url)
        yield urlsplit(url).path.lstrip("/")


@pytest.fixture
def database(postgres, migrated_template):
    """The URL of a new, migrated database, whose invariants are checked after the test."""
    with new_database(postgres, migrated_template) as url:
        yield url
        invariants.check(url)


@pytest.fixture
def empty_database(postgres):
    with new_database(postgres) as url:
        yield url


@pytest.fixture
def own_postgres():
    """A private, migrated server, whose invariants are checked after the test."""
    with tempfile.TemporaryDirectory(prefix="turnout-") as path, Folder(Path(path)).url() as url:
        own = OwnPostgres(Folder(Path(path)), url)
        try:
            own.start()
            migrate(url)
            yield own
            own.start()
            invariants.check(url)
        finally:
            own.stop()
