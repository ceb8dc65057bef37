"""The process that runs the server for as long as it has users, and outlives whichever of them started it.

It is started holding the keeper's lock. It prints why the server did not start, or nothing, and then
closes its output. If the server dies it ends too, and a user starts another.
"""

import fcntl
import os
import signal
import sys
import time
from io import FileIO
from pathlib import Path

from turnout.errors import Unavailable
from turnout.store.embedded import server
from turnout.store.embedded.folder import Folder, open_private, try_lock

_POLL_SECONDS = 0.1


def keep(folder: Folder) -> None:
    with folder.explaining_errors(), open_private(folder.users_lock) as users, server.running(folder) as pg:
        os.chdir("/")
        with open_private(folder.log) as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        while server.is_alive(pg) and _has_users(users):
            time.sleep(_POLL_SECONDS)


def _has_users(users: FileIO) -> bool:
    """Return whether any process uses the server. Once none does, newcomers wait until it is down."""
    if try_lock(users, fcntl.LOCK_EX):
        return False  # The last user was killed.
    if not try_lock(users, fcntl.LOCK_SH):
        return False  # The last user is leaving, and waits for us.
    fcntl.flock(users, fcntl.LOCK_UN)
    return True


def main() -> None:
    if os.fork():
        os._exit(0)  # Leaves the user with no child to wait for.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        keep(Folder(Path(sys.argv[1])))
    except Unavailable as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
