"""The embedded server's files in the data folder, and the locks on them."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from urllib.parse import quote

from turnout.errors import Unavailable

SUPERUSER = "turnout"
PORT = 5432  # Only names the socket: nothing listens on TCP.
SCRATCH_PREFIX = "turnout-postgres-"
_MAX_SOCKET_PATH = 103  # Linux allows 107 bytes, macOS 103.


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def cluster(self) -> Path:
        """Postgres's own folder. Its mode, 0700, is what keeps other accounts from the socket in it."""
        return self.path / "postgres"

    @property
    def log(self) -> Path:
        return self.path / "postgres.log"

    @property
    def users_lock(self) -> Path:
        """Shared by every process that uses the server; exclusive while the server is being stopped."""
        return self.path / "postgres.users.lock"

    @property
    def keeper_lock(self) -> Path:
        return self.path / "postgres.keeper.lock"

    def major_version(self) -> str | None:
        """Return the version of Postgres that made the data, or None if there is no data yet."""
        file = self.cluster / "PG_VERSION"
        with self.explaining_errors():
            return file.read_text().strip() if file.exists() else None

    def create(self) -> None:
        # Under root, Postgres runs as another account, which has to pass through.
        mode = 0o711 if os.geteuid() == 0 else 0o700
        try:
            self.path.mkdir(mode=mode, parents=True, exist_ok=True)
        except FileExistsError:
            raise cannot_start(f"{self.path} is not a folder. Set TURNOUT_DATA_DIR to one.") from None

    def remove_scratch(self) -> None:
        """Remove what a start that was killed left behind."""
        for leftover in self.path.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(leftover, ignore_errors=True)

    @contextmanager
    def url(self) -> Iterator[str]:
        """Yield the server's URL, through a short private link if the real path cannot name a socket."""
        host = self.cluster
        with ExitStack() as stack:
            # libpq reads a comma as the start of a second host.
            if len(bytes(host / f".s.PGSQL.{PORT}")) > _MAX_SOCKET_PATH or "," in str(host):
                private = stack.enter_context(tempfile.TemporaryDirectory(prefix="turnout-", dir="/tmp"))
                # systemd's cleaner of old temporary files spares a locked folder.
                fcntl.flock(stack.enter_context(open_folder(Path(private))), fcntl.LOCK_SH)
                host = Path(private, "postgres")
                host.symlink_to(self.cluster)
            yield f"postgresql://{SUPERUSER}@/postgres?host={quote(bytes(host))}&port={PORT}"

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise cannot_start(
                f"cannot use {error.filename or self.path}: {error.strerror}. "
                "Set TURNOUT_DATA_DIR to a folder that this account can write to."
            ) from error


def cannot_start(reason: str) -> Unavailable:
    return Unavailable("database_unavailable", f"The embedded Postgres did not start: {reason}")


def open_private(path: Path) -> FileIO:
    """Open a lock or a log for appending, creating it for this account alone."""
    return FileIO(path, "a", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o600))


@contextmanager
def open_folder(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(file: FileIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
