"""Runs an attempt's child process, reads its output line by line, and kills what it leaves behind."""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from turnout import limits
from turnout.agents.live_log import LiveLog
from turnout.agents.outcomes import WorkFailed
from turnout.processes import OutputTooLarge, child_environment, run_process
from turnout.processes.guard import start_watchman
from turnout.settings import AS_AGENT

_STDERR_CHARS = 2_000
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_VARIABLE = "TURNOUT_TURN"
# If this process dies, the script reads no line, and kills. Later passes catch newer processes.
_SWEEP = """
trap '' HUP INT TERM
read -r spared && exit
for pass in 1 2 3; do
  files=$(grep -lzxF "$1" /proc/[0-9]*/environ)
  [ "$files" ] || exit
  for file in $files; do file=${file#/proc/}; kill -s KILL "${file%/*}"; done
done
"""


class Child:
    """A child process whose stderr goes to the attempt's log. After `run`, `stderr` has the end of it."""

    def __init__(self, folder: Path | None, variables: Mapping[str, str], log: LiveLog) -> None:
        self._folder = folder
        # OpenCode believes PWD rather than its working folder.
        place = {"PWD": str(folder)} if folder else {}
        self._environment = child_environment({**AS_AGENT, **variables, **place})
        self._log = log
        self.exit_code = 0
        self.stdout = b""
        self.stderr = ""
        log.hide_credentials(self._environment)

    async def run(
        self,
        argv: Sequence[str],
        stdin: bytes,
        on_stdout: Callable[[bytes], None] | None = None,
        on_stderr: Callable[[str], None] | None = None,
    ) -> None:
        """Run it, passing whole lines to the callbacks. If one raises, kill the process and re-raise."""

        def take_stderr(line: bytes) -> None:
            text = self._log.masked(_COLOURS.sub("", line.decode(errors="replace")))
            self.stderr = f"{self.stderr}{text}\n"[-_STDERR_CHARS:]
            (on_stderr or self._log.line)(text)

        errors = _Lines(take_stderr, limits.LOG_CHARS)
        try:
            finished = await run_process(
                argv,
                stdin=stdin,
                env=self._environment,
                cwd=self._folder,
                stdout_limit=limits.SUBMITTED_VALUE_BYTES,
                on_stderr=lambda text: errors.feed(text.encode()),
                on_stdout=_Lines(on_stdout, limits.BUILT_VALUE_BYTES).feed if on_stdout else None,
            )
        except OutputTooLarge as error:
            raise WorkFailed(str(error)) from None
        errors.feed(b"")
        self.exit_code, self.stdout = finished.exit_code, finished.stdout

    def ending(self, name: str) -> str:
        code = self.exit_code
        how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
        return f"{name} {how}.\n{self.stderr}".strip()


class _Lines:
    """Splits chunks into lines; `b""` ends the last. A line longer than `most` comes in parts."""

    def __init__(self, take: Callable[[bytes], None], most: int) -> None:
        self._take = take
        self._most = most
        self._begun = bytearray()

    def feed(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._finish(end)
        self._begun += rest
        if self._begun and (not chunk or len(self._begun) > self._most):
            self._finish(b"")

    def _finish(self, end: bytes) -> None:
        line, self._begun = bytes(self._begun + end), bytearray()
        self._take(line)


@asynccontextmanager
async def killing_strays() -> AsyncIterator[tuple[dict[str, str], Callable[[], None]]]:
    """Yield a variable that marks processes to kill when the block ends, and a function that spares them.

    Claude Code and OpenCode start each shell command in a session of its own, out of reach of a kill of their
    process group. On Linux such commands are found by this variable, which they inherit.
    """
    mark = uuid.uuid4().hex
    sweeper = start_watchman(_SWEEP, f"{_VARIABLE}={mark}")
    pipe = sweeper.stdin
    assert pipe is not None

    def spare() -> None:
        with suppress(BrokenPipeError):
            pipe.write(b"\n")

    try:
        yield {_VARIABLE: mark}, spare
    finally:
        pipe.close()
        await asyncio.to_thread(sweeper.wait)
