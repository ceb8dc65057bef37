"""One small process that kills this process's child groups when this process dies, however it dies."""

import atexit
import os
import subprocess
import threading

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
for group in $groups; do kill -s KILL -- "-$group"; done
"""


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
        """False if no guard is running: none was needed yet, or someone killed it."""
        if self._process is None or self._process.stdin is None:
            return False
        try:
            self._process.stdin.write(line)
        except BrokenPipeError:
            return False
        return True

    def _start(self) -> None:
        self._stop()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _PROGRAM],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={},
            start_new_session=True,
        )
        for group in self._groups:
            self._tell(b"+ %d\n" % group)

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.communicate()

    def _disown(self) -> None:
        """A fork, such as a task's multiprocessing pool, must not keep the pipe open after we die."""
        self._lock = threading.Lock()
        self._groups = set()
        # The guard is not the fork's child, so this closes the fork's end and does not wait.
        self._stop()
