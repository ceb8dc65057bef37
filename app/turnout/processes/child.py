"""Run one child in a process group of its own.

This uses `subprocess` and plain pipes rather than asyncio's subprocesses. Under uvloop those copy the
whole parent with `fork`, and give the child sockets, on which `/dev/stdin` and `/dev/stderr` do not open.
"""

import asyncio
import codecs
import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from turnout.processes.guard import guard, kill_group, kill_session
from turnout.processes.pipes import Pipes

# The program starts only when a first line arrives, which is sent once the guard knows the group.
_GATE = 'read -r turnout_gate && exec "$@"'
# After the program exits, a filter that it left behind, as in `exec > >(tee log)`, may finish writing.
_FLUSH_SECONDS = 0.5
# A process that is stuck in the kernel, or has become another user's, does not die when it is killed.
_DEATH_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Finished:
    exit_code: int
    """Minus the signal's number, if a signal ended the process."""
    stdout: bytes


class CannotStart(Exception):
    """The program was not started. The message says why."""


class OutputTooLarge(Exception):
    """The process wrote more than `stdout_limit` bytes, and was killed."""


async def run_process(
    argv: Sequence[str],
    *,
    stdin: bytes,
    env: Mapping[str, str],
    cwd: Path | None,
    stdout_limit: int,
    on_stderr: Callable[[str], None],
    on_stdout: Callable[[bytes], None] | None = None,
    copy_stdout: Callable[[str], None] | None = None,
) -> Finished:
    """Run a program to its end. However this call ends, the program's whole group has been killed.

    `on_stdout` takes the chunks, and then `b""`, in place of the result. `copy_stdout` takes their text
    as well as the result. What a reader raises ends the call.
    """
    stdout = bytearray()
    copy, take_stderr = copy_stdout and _decoding(copy_stdout), _decoding(on_stderr)

    def take_stdout(chunk: bytes) -> None:
        stdout.extend(chunk)
        if copy:
            copy(chunk)
        if len(stdout) > stdout_limit:
            raise OutputTooLarge(f"The process wrote more than {stdout_limit:,} bytes to stdout.")

    process = _spawn(argv, env, cwd)
    assert process.stdin and process.stdout and process.stderr
    pipes = Pipes(process.stdin, {process.stdout: on_stdout or take_stdout, process.stderr: take_stderr})
    exited: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    try:
        guard.watch(process.pid)
        threading.Thread(target=_reap, args=(process, exited), name="turnout-reaper", daemon=True).start()
        pipes.feed(b"\n" + stdin)
        await asyncio.wait([exited, pipes.failed], return_when=asyncio.FIRST_COMPLETED)
        if not pipes.drained.done():
            await asyncio.wait(
                [pipes.drained, pipes.failed], timeout=_FLUSH_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
    finally:
        kill_group(process.pid)
        if not (exited.done() and pipes.drained.done()):  # a clean end is spared the scan of every process
            kill_session(process.pid)
        pipes.close()
        guard.release(process.pid)
        if not exited.done():
            await asyncio.wait([exited], timeout=_DEATH_SECONDS)
    if pipes.error:
        raise pipes.error
    return Finished(process.returncode, bytes(stdout))


def _decoding(on_text: Callable[[str], None]) -> Callable[[bytes], None]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def take(chunk: bytes) -> None:
        if text := decoder.decode(chunk, final=not chunk):
            on_text(text)

    return take


def _spawn(argv: Sequence[str], env: Mapping[str, str], cwd: Path | None) -> subprocess.Popen[bytes]:
    # Dash is the quickest gate, but it drops variables with names such as `log.level`. Bash hands them on.
    bash = None if all(name.isascii() and name.isidentifier() for name in env) else shutil.which("bash")
    shell = [bash, "-p"] if bash else ["/bin/sh"]
    try:
        _check_startable(argv[0], env, cwd or Path())
        return subprocess.Popen(
            [*shell, "-c", _GATE, "sh", *argv],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            cwd=cwd,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise CannotStart(
            f'"{argv[0]}" cannot be started with these arguments and this environment: {error}.'
        ) from None


def _check_startable(program: str, env: Mapping[str, str], cwd: Path) -> None:
    """Raise `CannotStart` for mistakes that the gate's shell would report as the program's exit code."""
    if not cwd.is_dir():
        raise CannotStart(f'The working folder "{cwd}" does not exist.')
    if os.sep not in program:
        if not any(shutil.which(cwd.absolute() / folder / program) for folder in os.get_exec_path(env)):
            raise CannotStart(f'The program "{program}" was not found on the PATH.')
    elif not shutil.which(path := (cwd / program).absolute()):
        fault = (
            "is not executable. Use chmod +x, or name its interpreter" if path.exists() else "does not exist"
        )
        raise CannotStart(f'The program "{path}" {fault}.')


def _reap(process: subprocess.Popen[bytes], exited: asyncio.Future[None]) -> None:
    process.wait()
    with suppress(RuntimeError):  # the loop has closed
        exited.get_loop().call_soon_threadsafe(exited.set_result, None)
