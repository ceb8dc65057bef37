"""Killing the commands that an agent program has started in sessions of their own.

Claude Code and OpenCode start every shell command so, out of reach of a kill of their process group.
On Linux such commands are found by a variable that they inherit, and that is unique to one turn.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from turnout.processes.guard import start_watchman

_VARIABLE = "TURNOUT_TURN"
# The input ends with no line if this process dies. The passes catch what was forked during a scan.
_SWEEP = """
trap '' HUP INT TERM
read -r spared && exit
for pass in 1 2 3; do
  files=$(grep -lzxF "$1" /proc/[0-9]*/environ)
  [ "$files" ] || exit
  for file in $files; do file=${file#/proc/}; kill -s KILL "${file%/*}"; done
done
"""


@asynccontextmanager
async def sweeping() -> AsyncIterator[tuple[dict[str, str], Callable[[], None]]]:
    """Gives the variable, and a call that spares the marked processes. Without it they die with the block."""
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
