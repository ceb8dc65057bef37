"""Creating the Postgres server's data, starting it, finding it again and stopping it."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from turnout.errors import Unavailable
from turnout.store.embedded.account import Account
from turnout.store.embedded.folder import (
    PORT,
    SCRATCH_PREFIX,
    SUPERUSER,
    Folder,
    cannot_start,
    open_folder,
    open_private,
)
from turnout.store.embedded.programs import find_programs, within_reach

_POLL_SECONDS = 0.01
_STOP_SECONDS = 30
_MAX_LOG_BYTES = 16 * 2**20

# Given on the command line, where no configuration file can override them.
_FIXED = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_directories": ".",  # The cluster's folder, however long its path.
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "synchronous_commit": "on",
}

# Written to a new cluster's postgresql.conf, where its owner may change them.
_TUNING = {
    "max_connections": "200",
    "shared_buffers": "256MB",
    "max_wal_size": "2GB",
    "checkpoint_timeout": "15min",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    # A queue's tables are small and turn over fast, so dead rows have to go early.
    "autovacuum_naptime": "10s",
    "autovacuum_vacuum_scale_factor": "0.05",
    "autovacuum_vacuum_cost_limit": "1000",
    "log_checkpoints": "off",
}


@contextmanager
def running(folder: Folder) -> Iterator[psutil.Process]:
    """Start the server, or take over one that was left running, and stop it afterwards."""
    if orphan := find(folder):
        try:
            yield orphan
        finally:
            stop(orphan)
        return
    folder.remove_scratch()
    account = Account.for_cluster(folder.cluster)
    with within_reach(find_programs(folder, account), folder, account) as programs:
        if not (folder.cluster / "PG_VERSION").exists():
            _create_cluster(folder, account, programs)
        with _started(folder, account, programs) as server:
            yield server


def find(folder: Folder) -> psutil.Process | None:
    """Find the server that runs on this data. A process id alone proves nothing: it may be reused."""
    with suppress(psutil.Error):
        server = _postgres_in_pid_file(folder)
        if server and _mark(folder) in server.cmdline():
            return server
    return None


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stop(server: psutil.Process) -> None:
    """Ask for a fast shutdown, and then for an immediate one. Neither loses a commit."""
    for request in (signal.SIGINT, signal.SIGQUIT):
        with suppress(psutil.NoSuchProcess):
            server.send_signal(request)
        deadline = time.monotonic() + _STOP_SECONDS
        while is_alive(server) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


def _create_cluster(folder: Folder, account: Account, programs: Path) -> None:
    """Run initdb in a scratch folder and rename that, so that a crash never leaves half a cluster."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder.path) as scratch:
        draft = Path(scratch)
        os.chown(draft, account.uid, account.gid)
        options = [f"--username={SUPERUSER}", "--encoding=UTF8", "--locale=C"]
        options += ["--auth-local=trust", "--auth-host=reject", "--no-instructions"]
        with account.way_into(draft) as (path, keep), open_private(folder.log) as log:
            log_start = log.tell()
            if account.spawn([programs / "initdb", "-D", path, *options], output=log, keep=keep).wait():
                raise _failure(folder, log_start)
        with (draft / "postgresql.conf").open("a") as configuration:
            configuration.writelines(f"{name} = '{value}'\n" for name, value in _TUNING.items())
            configuration.flush()
            os.fsync(configuration.fileno())
        draft.rename(folder.cluster)
    with open_folder(folder.path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _started(folder: Folder, account: Account, programs: Path) -> Iterator[psutil.Process]:
    _remove_stale_locks(folder)
    options = [_mark(folder), *(f"--{name}={value}" for name, value in _FIXED.items())]
    with account.way_into(folder.cluster) as (path, keep), open_private(folder.log) as log:
        log_start = log.tell()
        if log_start > _MAX_LOG_BYTES:
            log_start = log.truncate(0)
        child = account.spawn([programs / "postgres", "-D", path, *options], output=log, keep=keep)
    with child:
        server = psutil.Process(child.pid)
        try:
            while not _is_ready(folder, child):
                if child.poll() is not None:
                    raise _failure(folder, log_start)
                time.sleep(_POLL_SECONDS)
            yield server
        finally:
            stop(server)


def _mark(folder: Folder) -> str:
    """Return the argument by which `find` knows this cluster's server."""
    return f"--cluster_name=turnout-{folder.cluster.stat().st_ino}"


def _pid_file(folder: Folder) -> list[bytes]:
    try:
        return (folder.cluster / "postmaster.pid").read_bytes().split()
    except FileNotFoundError:
        return []


def _is_ready(folder: Folder, child: "subprocess.Popen[bytes]") -> bool:
    words = _pid_file(folder)
    return words[:1] == [b"%d" % child.pid] and words[-1] == b"ready"


def _postgres_in_pid_file(folder: Folder) -> psutil.Process | None:
    # A power cut can leave the file empty, or full of zeros.
    with suppress(IndexError, ValueError, psutil.NoSuchProcess):
        process = psutil.Process(int(_pid_file(folder)[0]))
        if process.name() == "postgres" and is_alive(process):
            return process
    return None


def _remove_stale_locks(folder: Folder) -> None:
    """Remove a crashed server's lock files. Postgres honours them while any process has their id."""
    if not _postgres_in_pid_file(folder):
        for name in ("postmaster.pid", f".s.PGSQL.{PORT}.lock"):
            (folder.cluster / name).unlink(missing_ok=True)


def _failure(folder: Folder, log_start: int) -> Unavailable:
    said = folder.log.read_bytes()[log_start:].decode(errors="replace").strip().splitlines()
    return cannot_start("\n  ".join([f"{folder.log} ends with", *said[-6:]]))
