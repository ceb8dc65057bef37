"""Real Postgres for tests: a clean database on a shared server, or a whole server to stop and crash."""

import os
import tempfile
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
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

_IN_MEMORY = "/dev/shm"
# ALTER DATABASE would refuse while any session is connected.
_RENAME = "UPDATE pg_database SET datname = %s WHERE datname = %s RETURNING oid"
# A backend holds this lock from when it checks the database's name until it shows in pg_stat_activity.
_ARRIVING = "SELECT FROM pg_locks WHERE classid = 'pg_database'::regclass AND objid = %s::oid"
_END_SESSIONS = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datid = %s::oid AND pid <> %s"
# No test waits for the shared server's autovacuum, and its write-ahead log should take little room.
_THRIFTY = {
    "autovacuum_naptime": "1h",
    "max_wal_size": "96MB",
    "wal_init_zero": "off",
}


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


def _drop(admin, name):
    _on_names(admin, "DROP DATABASE {} WITH (FORCE)", name)


@contextmanager
def new_database(postgres, template="template0"):
    with psycopg.connect(postgres, autocommit=True) as admin:
        name = _create(admin, template)
    try:
        yield _as_owner(postgres, name)
    finally:
        with psycopg.connect(postgres, autocommit=True) as admin:
            _drop(admin, name)


class Databases:
    """Lends migrated databases. One that comes back is reset if it can be, and otherwise dropped.

    Each keeps one superuser's connection for life: a new backend's caches cost more than a reset.
    """

    def __init__(self, postgres, admin, template):
        self._postgres, self._admin, self._template = postgres, admin, template
        self._spare = [self._create()]
        self._baseline = Baseline(self._spare[0][1])

    def close(self):
        while self._spare:
            self._drop(*self._spare.pop())

    @contextmanager
    def lend(self, check=lambda connection: None):
        """`check` is given a connection to the database once its last user has been shut out."""
        name, connection = self._spare.pop() if self._spare else self._create()
        try:
            yield _as_owner(self._postgres, name)
        finally:
            name, restored = self._shut_out(name, connection.info.backend_pid), False
            try:
                check(connection)
                restored = self._baseline.restore(connection)
            finally:
                if restored:
                    self._spare.append((name, connection))
                else:
                    self._drop(name, connection)

    def _shut_out(self, name, spared_pid):
        """Under a new name, nothing that a test left running can reach the next test's rows."""
        new_name = _new_name()
        [(oid,)] = self._admin.execute(_RENAME, [new_name, name])
        wait_until(lambda: not self._admin.execute(_ARRIVING, [oid]).rowcount, pause=0.002)
        wait_until(lambda: not self._admin.execute(_END_SESSIONS, [oid, spared_pid]).rowcount, pause=0.002)
        return new_name

    def _create(self):
        name = _create(self._admin, self._template)
        url = with_database(self._postgres, name)
        options = "-c search_path=turnout -c jit=off"
        return name, psycopg.connect(url, autocommit=True, prepare_threshold=None, options=options)

    def _drop(self, name, connection):
        connection.close()
        _drop(self._admin, name)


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


def _scratch_folder():
    """In memory if there is room, as in a container there may not be. No test cuts the machine's power."""
    with suppress(OSError):
        memory = os.statvfs(_IN_MEMORY)
        # A wheel's Postgres may be copied there to be run.
        if memory.f_bavail * memory.f_frsize > 4 * 2**30 and not memory.f_flag & os.ST_NOEXEC:
            return tempfile.TemporaryDirectory(prefix="turnout-", dir=_IN_MEMORY)
    return tempfile.TemporaryDirectory(prefix="turnout-")


@pytest.fixture(scope="session")
def postgres():
    """The superuser's URL of an embedded server. Each pytest-xdist worker has its own.

    To test on another version, name its bin folder in TURNOUT_POSTGRES_BIN.
    """
    with _scratch_folder() as folder, embedded_postgres(Path(folder)) as url:
        with psycopg.connect(url, autocommit=True) as admin:
            _on_names(admin, "CREATE ROLE {} LOGIN", OWNER)
            for name, value in _THRIFTY.items():
                admin.execute(sql.SQL("ALTER SYSTEM SET {} = {}").format(sql.Identifier(name), value))
            admin.execute("SELECT pg_reload_conf()")
        yield url


@pytest.fixture(scope="session")
def migrated_template(postgres):
    with new_database(postgres) as url:
        migrate(url)
        yield urlsplit(url).path.lstrip("/")


@pytest.fixture(scope="session")
def databases(postgres, migrated_template):
    with (
        psycopg.connect(postgres, autocommit=True, options="-c synchronous_commit=off") as admin,
        closing(Databases(postgres, admin, migrated_template)) as databases,
    ):
        yield databases


@pytest.fixture
def database(databases):
    """The owner's URL of a migrated database with no data, whose invariants are checked after the test."""
    with databases.lend(invariants.check_on) as url:
        yield url


@pytest.fixture
def empty_database(postgres):
    """The superuser's URL of a database with no schema."""
    with new_database(postgres) as url:
        yield as_superuser(url)


@pytest.fixture
def own_postgres():
    """A private, migrated server, whose invariants are checked after the test."""
    with _scratch_folder() as path, Folder(Path(path)).url() as url:
        own = OwnPostgres(Folder(Path(path)), url)
        try:
            own.start()
            migrate(url)
            yield own
            own.start()
            invariants.check(url)
        finally:
            own.stop()
