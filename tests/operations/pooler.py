"""A stock PgBouncer in transaction mode, on a private socket, in front of a test's database."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.support.waiting import wait_until
from turnout.store.embedded.account import Account

POOL_SIZE = 4
# Round robin hands each transaction another session than the last, as a busy pool does.
_CONFIGURATION = """
[databases]
* = host={host} port={port}
[pgbouncer]
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
unix_socket_dir = {folder}
auth_type = trust
auth_file = {folder}/users
"""


@contextmanager
def pgbouncer(url):
    """The URL of the same database through the pooler."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        assert not os.environ.get("CI"), "CI has to install PgBouncer"
        pytest.skip("PgBouncer is not installed. On Debian: apt-get install pgbouncer")
    parts = conninfo_to_dict(url)
    account = Account.for_cluster(Path(parts["host"]))
    with (
        tempfile.TemporaryDirectory(prefix="turnout-") as name,
        account.way_into(Path(parts["host"])) as (host, keep),
    ):
        folder = Path(name)
        (folder / "users").write_text(f'"{parts["user"]}" ""\n')
        configuration = _CONFIGURATION.format(host=host, port=parts["port"], folder=folder, size=POOL_SIZE)
        (folder / "pgbouncer.ini").write_text(configuration)
        for path in (folder, *folder.iterdir()):
            os.chown(path, account.uid, account.gid)
        with (
            (folder / "log").open("wb") as log,
            account.spawn([program, folder / "pgbouncer.ini"], output=log, keep=keep) as it,
        ):
            try:
                wait_until(lambda: "process up" in (folder / "log").read_text() or it.poll() is not None)
                assert it.poll() is None, (folder / "log").read_text()
                yield f"postgresql://{parts['user']}@/{parts['dbname']}?host={quote(name)}&port=6432"
            finally:
                it.kill()
