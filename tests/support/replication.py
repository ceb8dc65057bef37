"""A real primary with a synchronous standby, behind one address that can be moved between them."""

import asyncio
import os
import shutil
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from tests.chaos.relays import Relay
from tests.support import invariants
from tests.support.postgres import OwnPostgres
from tests.support.waiting import wait_until
from turnout.store.admin.schema import migrate
from turnout.store.embedded.folder import PORT, Folder

_WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


class Node(OwnPostgres):
    def __init__(self, folder, url):
        super().__init__(folder, url)
        self.data = folder.cluster

    def sql(self, statement, *arguments):
        """Its own commits wait for no standby."""
        with psycopg.connect(self.url, autocommit=True, options="-c search_path=turnout") as connection:
            connection.execute("SET synchronous_commit = local")
            cursor = connection.execute(statement, arguments or None)
            return cursor.fetchall() if cursor.description else None

    def configure(self, name, value):
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        self.sql("SELECT pg_reload_conf()")
        wait_until(lambda: self.sql(f"SHOW {name}") == [(value,)])

    def waiting(self):
        """The backends that wait for the standby."""
        return {pid for (pid,) in self.sql(_WAITING)}

    def follow(self, primary):
        """From its next start."""
        (self.data / "standby.signal").touch()
        with (self.data / "postgresql.auto.conf").open("a") as settings:
            print(f"primary_conninfo = '{primary.url}'", file=settings)
            print("wal_retrieve_retry_interval = '100ms'", file=settings)

    def start_as_standby(self):
        self.start()
        wait_until(lambda: self.sql("SELECT status FROM pg_stat_wal_receiver") == [("streaming",)])

    def promote(self):
        assert self.sql("SELECT pg_promote()") == [(True,)]


class Address:
    """A TCP relay in a thread. Moving it leaves open connections where they are, as a change in DNS does."""

    def __init__(self, node):
        self.node = node
        self.url = None

    @contextmanager
    def opened(self):
        relay = Relay(lambda: asyncio.open_unix_connection(self.node.data / f".s.PGSQL.{PORT}"))
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        server = loop.run_until_complete(asyncio.start_server(relay.link, "127.0.0.1", 0))
        parts = psycopg.conninfo.conninfo_to_dict(self.node.url)
        port = server.sockets[0].getsockname()[1]
        self.url = f"postgresql://{parts['user']}@127.0.0.1:{port}/{parts['dbname']}"

        async def serve():
            await stop.wait()
            server.close()
            relay.cut()

        def run():
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(serve())

        (thread := threading.Thread(target=run)).start()
        try:
            yield self
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()


@contextmanager
def new_node():
    with tempfile.TemporaryDirectory(prefix="turnout-") as path, Folder(Path(path)).url() as url:
        Path(path).chmod(0o711)  # The other node's account has to reach this one's socket.
        node = Node(Folder(Path(path)), url)
        try:
            yield node
        finally:
            node.stop()


@contextmanager
def replicated():
    """The primary, the standby and the address. The invariants are checked wherever that ends up."""
    with ExitStack() as stack:
        primary, standby = (stack.enter_context(new_node()) for _ in range(2))
        primary.start()
        migrate(primary.url)
        primary.configure("wal_keep_size", "64MB")
        primary.configure("synchronous_standby_names", "*")
        primary.stop()
        shutil.copytree(primary.data, standby.data)
        standby.follow(primary)
        owner = primary.data.stat()
        for path in (standby.data, *standby.data.rglob("*")):
            os.chown(path, owner.st_uid, owner.st_gid)
        primary.start()
        standby.start_as_standby()
        address = stack.enter_context(Address(primary).opened())
        yield primary, standby, address
        invariants.check(address.node.url)
