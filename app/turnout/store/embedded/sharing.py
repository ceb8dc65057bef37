"""How any number of processes share one server.

Each user holds a shared lock, which the kernel drops however that process ends. Whoever finds the
keeper's lock free starts a keeper, and the keeper stops the server when no user is left.
"""

import fcntl
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path

from turnout.errors import Unavailable
from turnout.store.embedded import server
from turnout.store.embedded.folder import Folder, cannot_start, open_private, try_lock

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.02
_WATCH_SECONDS = 0.25
_RETRY_SECONDS = 2
_START_SECONDS = 300  # Recovery after a crash may have gigabytes of log to replay.


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[str]:
    """Use the server whose data is in this folder, starting it if need be. The URL holds inside the block."""
    folder = Folder(data_dir.absolute())
    with ExitStack() as stack:
        with folder.explaining_errors():
            folder.create()
            users = stack.enter_context(open_private(folder.users_lock))
            url = stack.enter_context(folder.url())
            fcntl.flock(users, fcntl.LOCK_SH)
            stack.callback(_leave, folder, users)
            _wait_until_ready(folder, url)
        stack.enter_context(_watching(folder))
        yield url


def _wait_until_ready(folder: Folder, url: str) -> None:
    from psycopg import pq  # Not at the top, where every keeper would load it too.

    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        _ensure_keeper(folder)
        if pq.PGconn.ping(f"{url}&connect_timeout=5".encode()) == pq.Ping.OK:
            return
        time.sleep(_POLL_SECONDS)
    raise cannot_start(f"it gave no answer in {_START_SECONDS} seconds. See {folder.log}.")


def _ensure_keeper(folder: Folder) -> None:
    with open_private(folder.keeper_lock) as lock:
        if not try_lock(lock, fcntl.LOCK_EX):
            return
        complaint = subprocess.run(
            [sys.executable, "-P", "-W", "ignore", "-m", "turnout.store.embedded.keeper", folder.path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[lock.fileno()],
            start_new_session=True,
            check=False,
        ).stderr
        if complaint and not server.find(folder):
            raise Unavailable("database_unavailable", complaint.decode(errors="replace").strip())


@contextmanager
def _watching(folder: Folder) -> Iterator[None]:
    """Bring the server back whenever it, or its keeper, dies."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_WATCH_SECONDS):
            try:
                with folder.explaining_errors():
                    _ensure_keeper(folder)
            except Unavailable as error:
                logger.warning("%s", error)
                done.wait(_RETRY_SECONDS)

    thread = threading.Thread(target=watch, name="embedded-postgres", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _leave(folder: Folder, users: FileIO) -> None:
    """Stop using the server. The last user waits for it to stop, so the folder may then be moved."""
    if not try_lock(users, fcntl.LOCK_EX):
        fcntl.flock(users, fcntl.LOCK_SH)  # Waits only if the keeper saw first that we were the last.
    elif folder.keeper_lock.exists():
        with open_private(folder.keeper_lock) as keeper:
            fcntl.flock(keeper, fcntl.LOCK_EX)
            with folder.explaining_errors():
                if orphan := server.find(folder):
                    server.stop(orphan)
