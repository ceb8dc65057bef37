"""A Postgres whose flushes are as slow as a cloud's disk.

Its own `commit_delay` would not do: a commit that arrives during that delay shares the flush, where on a
slow disk it waits for the next one.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import click

from turnout.store.embedded import server
from turnout.store.embedded.account import Account
from turnout.store.embedded.folder import Folder
from turnout.store.embedded.programs import find_programs, within_reach

FLUSH_SECONDS = 0.005


@contextmanager
def slow_postgres():
    """Gives the superuser's URL and the postmaster's id."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnout-")))
        home.chmod(0o755)  # Under root, Postgres runs as another account.
        (folder := Folder(home / "data")).create()
        account = Account.for_cluster(folder.cluster)
        _wrap(stack.enter_context(within_reach(find_programs(folder, account), Folder(home), account)), home)
        with patch.dict(os.environ, TURNOUT_POSTGRES_BIN=str(home)):
            postmaster = stack.enter_context(server.running(folder))
        yield stack.enter_context(folder.url()), postmaster.pid


def _wrap(programs, home):
    """Make `home` a folder of programs, whose `postgres` has the slow flush."""
    if not shutil.which("cc"):
        raise click.ClickException("The slow disk needs a C compiler. On Debian: apt-get install gcc")
    library, source = home / "slow_disk.so", Path(__file__).with_suffix(".c")
    flush = f"-DFLUSH_NANOSECONDS={round(FLUSH_SECONDS * 1e9)}"
    subprocess.run(["cc", "-shared", "-fPIC", flush, "-o", library, source], check=True)
    command = shlex.join(["env", f"LD_PRELOAD={library}", str(programs / "postgres")])
    (home / "postgres").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (home / "initdb").symlink_to(programs / "initdb")
    for path in (library, home / "postgres"):
        path.chmod(0o755)
