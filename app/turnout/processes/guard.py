"""Killing children's groups: now, or through a small guard process when this process dies."""

import atexit
import os
import signal
import subprocess
import threading
from contextlib import suppress

# Only this process holds the pipe's other end, so the input ends exactly when this process does.
# It is a shell so that a signal sent to every Python or Turnout process does not take it as well.
_PROGRAM = """
trap '' HUP INT TERM
groups=' '
while read -r change group; do
  case $change in
    +) groups="$groups$group " ;;
    -) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done
[ "$groups" = ' ' ] && exit
for group in $groups; do kill -s KILL -- "-$group"; done
cd /proc && for pid in [0-9]*; do  # as in kill_session
  read -r fields < "$pid/stat" || continue
  set -- ${fields##*) }
  case $groups in *" $4 "*) kill -s KILL -- "-$pid" "$pid" ;; esac
done
"""


def kill_group(group: int) -> None:
    # macOS answers "not permitted" for a group that has only zombies left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def kill_session(session: int) -> None:
    """Kill every group in a session, on Linux. GNU `timeout` and `set -m` make groups of their own."""
    with suppress(FileNotFoundError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
            with suppress(ProcessLookupError, PermissionError):
                if os.getsid(pid) == session:
                    kill_group(os.getpgid(pid))


def start_watchman(program: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start a shell, outside this process's group, whose input ends when this process does."""
    return subprocess.Popen(
        ["/bin/sh", "-c", program, "sh", *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={},
        start_new_session=True,
    )


class Guard:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)
        os.register_at_fork(after_in_child=self._disown)

    def watch(self, group: int) -> None:
        with self._lock:
            self._groups.add(group)
            if not self._tell(b"+ %d\n" % group):
                self._start()

    def release(self, group: int) -> None:
        with self._lock:
            self._groups.discard(group)
            if not self._tell(b"- %d\n" % group) and self._groups:
                self._start()

    def _tell(self, line: bytes) -> bool:
        """Send the guard a line. Return False if it is not running: not needed yet, or killed."""
        if self._process is None or self._process.stdin is None:
            return False
        try:
            self._process.stdin.write(line)
        except BrokenPipeError:
            return False
        return True

    def _start(self) -> None:
        self._stop()
        self._process = start_watchman(_PROGRAM)
        for group in self._groups:
            self._tell(b"+ %d\n" % group)

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.communicate()

    def _disown(self) -> None:
        """Close the pipe in a forked child, such as a multiprocessing pool's, which may outlive us."""
        self._lock = threading.Lock()
        self._groups = set()
        # The guard is not the fork's child, so this closes the fork's end and does not wait.
        self._stop()


guard = Guard()
