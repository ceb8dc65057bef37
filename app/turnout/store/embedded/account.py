"""The account that Postgres runs as. It refuses to run as root, so root borrows another."""

import os
import pwd
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from turnout.store.embedded.folder import cannot_start, open_folder


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_cluster(cls, cluster: Path) -> "Account":
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        if cluster.exists():
            status = cluster.stat()
            if status.st_uid == 0:
                raise cannot_start(
                    f"{cluster} belongs to root, and Postgres does not run as root. "
                    "Give that folder to an unprivileged account with `chown -R`."
                )
            return cls(status.st_uid, status.st_gid)
        for name in ("postgres", "nobody"):
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        raise cannot_start(
            'Postgres does not run as root, and there is no account "postgres" or "nobody" to run it as. '
            "Add one, or run Turnout as an ordinary user."
        )

    @property
    def is_borrowed(self) -> bool:
        return self.uid != os.geteuid()

    def spawn(
        self, command: Sequence[str | Path], *, output: FileIO | None = None, keep: Sequence[int] = ()
    ) -> "subprocess.Popen[bytes]":
        """Start a command with none of our environment, and beyond the reach of the terminal's Ctrl-C."""
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
            pass_fds=keep,
            start_new_session=True,
            user=self.uid if self.is_borrowed else None,
            group=self.gid if self.is_borrowed else None,
            extra_groups=[] if self.is_borrowed else None,
        )

    def can_reach(self, path: Path) -> bool:
        """Whether the account may enter this folder, or run this program."""
        return self.spawn(["test", "-x", path]).wait() == 0

    @contextmanager
    def way_into(self, folder: Path) -> Iterator[tuple[Path, Sequence[int]]]:
        """Yield a path to a folder that the account owns, and the descriptors that a command needs for it.

        Where a folder above is closed to the account, the command inherits its own folder already open.
        That changes no permissions, and shows it nothing else in the closed one.
        """
        if not self.is_borrowed or self.can_reach(folder):
            yield folder, ()
            return
        descriptors = Path("/proc/self/fd")
        if not descriptors.is_dir():
            raise cannot_start(
                f"Postgres does not run as root, and the account that it runs as cannot reach {folder}. "
                "Set TURNOUT_DATA_DIR to a folder that other accounts may pass through."
            )
        with open_folder(folder) as descriptor:
            yield descriptors / str(descriptor), (descriptor,)
