"""Real Postgres for tests: a clean database on a shared server, or a whole server to stop and crash."""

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
from tests.support.resetting import Baseline
from tests.support.waiting import wait_until
from turnout.store.admin.schema import migrate
from turnout.store.embedded import embedded_postgres, server
from turnout.store.embedded.folder import SUPERUSER, Folder

OWNER = "owner"  # Owns each test's database and is no superuser, as on a hosted Postgres.


def with_database(url, name):
    return urlsplit(url)._replace(path=f"/{name}").geturl()


def as_superuser(url):
    return urlsplit(url)._replace(netloc=f"{SUPERUSER}@").geturl()


def _as_owner(postgres, name):
    return urlsplit(with_database(postgres, name))._replace(netloc=f"{OWNER}@").geturl()


def _new_name():
    return f"test_{uuid.uuid4().hex}"


def _on_names(admin, statement, *names):
    admin.execute(sql.SQL(statement).format(*map(sql.Identifier, names)))


def _create(admin, template):
    _on_names(admin, "CREATE DATABASE {} TEMPLATE {} OWNER {}", name := _new_name(), template, OWNER)
    return name


@contextmanager
def new_database(postgres, template="template0"):
    with psycopg.connect(postgres, autocommit=True) as admin:
        name = _create(admin, template)
    try:
        yield _as_owner(postgres, name)
    finally:
        with psycopg.connect(postgres, autocommit=True) as admin:
            _on_names(admin, "DROP DATABASE {} WITH (FORCE)", name)


class Databases:
    """Lends migrated databases. One that comes back is reset if it can be, and otherwise dropped."""

    def __init__(self, postgres, admin, template):
        self._postgres, self._admin, self._template = postgres, admin, template
        self._spare = [_create(admin, template)]
        with self._connect(self._spare[0]) as connection:
            self._baseline = Baseline(connection)

    @contextmanager
    def lend(self):
        name = self._spare.pop() if self._spare else _create(self._admin, self._template)
        try:
            yield _as_owner(self._postgres, name)
        finally:
            self._take_back(name)

    def _take_back(self, used):
        sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        _on_names(self._admin, "ALTER DATABASE {} ALLOW_CONNECTIONS false", used)
        wait_until(lambda: not self._admin.execute(sessions, [used]).rowcount, pause=0.002)
        # Under a new name, nothing that a test left running can reach the next test's rows.
        _on_names(self._admin, "ALTER DATABASE {} RENAME TO {}", used, name := _new_name())
        _on_names(self._admin, "ALTER DATABASE {} ALLOW_CONNECTIONS true", name)
        with self._connect(name) as connection:
            restored = self._baseline.restore(connection)
        if restored:
            self._spare.append(name)
        else:
            _on_names(self._admin, "DROP DATABASE {} WITH (FORCE)", name)

    def _connect(self, name):
        return psycopg.connect(with_database(self._postgres, name), autocommit=True)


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
    """The superuser's URL of an embedded server. Each pytest-xdist worker has its own.

    To test on another version, name its bin folder in TURNOUT_POSTGRES_BIN.
    """
    with tempfile.TemporaryDirectory(prefix="turnout-") as folder, embedded_postgres(Path(folder)) as url:
        with psycopg.connect(url) as admin:
            _on_names(admin, "CREATE ROLE {} LOGIN", OWNER)
        yield url


@pytest.fixture(scope="session")
def migrated_template(postgres):
    with new_database(postgres) as url:
        migrate(url)
        yield urlsplit(url).path.lstrip("/")


@pytest.fixture(scope="session")
def databases(postgres, migrated_template):
    with psycopg.connect(postgres, autocommit=True, options="-c synchronous_commit=off") as admin:
        yield Databases(postgres, admin, migrated_template)


@pytest.fixture
def database(databases):
    """The owner's URL of a migrated database with no data, whose invariants are checked after the test."""
    with databases.lend() as url:
        yield url
        invariants.check(url)


@pytest.fixture
def empty_database(postgres):
    """The superuser's URL of a database with no schema."""
    with new_database(postgres) as url:
        yield as_superuser(url)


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
