"""The interpreters. Each is a process of its own, so one that crashes or spins takes nothing else along."""

import re
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack

import msgspec
from cachetools import LRUCache
from pydantic_monty import (
    AsyncMonty,
    AsyncMontySession,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
    MontyTypingError,
    ResourceLimits,
)

from turnout import limits, values
from turnout.definition.wording import suggest
from turnout.worker.attempts import StepFailed
from turnout.worker.cells.source import Source

_STUCK_SECONDS = 60
_PROBLEMS_SHOWN = 20
# The checker gives its advice on style the same severity as a fault.
_ADVICE = re.compile(r"redundant-|useless-|deprecated|unused-.*comment")


class _Place(msgspec.Struct):
    row: int
    column: int


class _Finding(msgspec.Struct):
    code: str
    message: str
    location: _Place


class Diagnostic(msgspec.Struct):
    line: int
    column: int
    code: str
    message: str

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message} [{self.code}]"


class Sandbox:
    def __init__(self, processes: int) -> None:
        self._pool = AsyncMonty(
            max_processes=processes,
            request_timeout=_STUCK_SECONDS,
            # By the wall clock, a busy machine would fail cells that are within their limits.
            execution_clock="cpu" if sys.platform == "linux" else "wall",
        )
        self._stack = AsyncExitStack()
        self._passed: LRUCache[str, bool] = LRUCache(1024)

    async def open(self) -> None:
        await self._stack.enter_async_context(self._pool)

    async def close(self) -> None:
        await self._stack.aclose()

    def session(self, seed: str) -> AsyncMontySession:
        """The clock is asked of the host and chance has a seed, so that a replay goes the same way."""
        return self._pool.checkout(
            limits=_limits(),
            os_policy={"datetime": "call_host", "sleep": "call_host", "random_start": {"seed": seed}},
        )

    async def check(self, source: Source, stubs: str, catalog: Mapping[str, str | None]) -> None:
        """Raises `StepFailed` unless the code fits the stubs. `catalog` says why a tool may not be used."""
        key = values.digest([source.code, stubs])
        if key in self._passed:
            return
        checking = self._pool.checkout(
            limits=_limits(), type_check=True, type_check_stubs=stubs, type_check_format="json"
        )
        try:
            async with checking as session:
                try:
                    await session.feed_run(source.function, print_callback=_unheard)
                except MontyTypingError as error:
                    if faults := _faults(error):
                        raise _refusal([_diagnostic(one, source, catalog) for one in faults]) from None
                    await session.feed_run(source.function, print_callback=_unheard, skip_type_check=True)
        except (MontySyntaxError, MontyRuntimeError) as error:
            if _past_limit(error):
                raise failure_of(error, source) from None
            places = [source.place(frame.line, frame.column) for frame in error.traceback()] or [(1, 1)]
            raise _refusal([Diagnostic(*places[-1], "unsupported-syntax", error.display("msg"))]) from None
        except MontyError as error:
            raise failure_of(error, source) from None
        self._passed[key] = True


def failure_of(error: MontyError, source: Source) -> StepFailed:
    if limit := _past_limit(error):
        return StepFailed("limit_exceeded", limit, retryable=False)
    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return StepFailed("cell_error", f"The cell's interpreter stopped: {error}")
    # The first feed is the prelude, and the last line of the second is the call of the function.
    frames = [
        frame
        for frame in error.traceback()
        if frame.filename == "<python-input-1>" and frame.function_name not in (None, "<module>")
    ]
    said = error.display("type-msg")
    if not frames:
        hint = ". A cell returns JSON." if re.search("JSON (serializable|compliant)", said) else ""
        return StepFailed("cell_error", said + hint, {}, retryable=False)
    line, column = source.place(frames[-1].line, frames[-1].column)
    details = {"line": line, "column": column}
    return StepFailed("cell_error", f"line {line}, column {column}: {said}", details, retryable=False)


def _limits() -> ResourceLimits:
    return {
        "max_memory": limits.CELL_MEMORY_BYTES,
        "max_turn_duration_secs": limits.CELL_STRETCH_SECONDS,
        "max_feed_duration_secs": limits.CELL_TOTAL_SECONDS,
        "max_suspensions": 2**31 - 1,  # Calls and reads of the clock have limits of their own.
    }


def _past_limit(error: MontyError) -> str | None:
    said = str(error)
    if said.startswith("MemoryError"):
        return (
            f"The cell needs more than its limit of {limits.CELL_MEMORY_BYTES // limits.MIB} MiB of memory."
        )
    if (isinstance(error, MontyCrashedError) and error.timed_out) or re.match(
        r"TimeoutError: \w+ time limit", said
    ):
        return (
            f"The cell computed for longer than its limit: {limits.CELL_STRETCH_SECONDS:g}s at a stretch, "
            f"and {limits.CELL_TOTAL_SECONDS:g}s in all. Waiting for calls does not count."
        )
    return None


def _unheard(stream: str, text: str) -> None:
    pass


def _faults(error: MontyTypingError) -> list[_Finding]:
    findings = msgspec.json.decode(error.display(), type=list[_Finding])
    faults = (one for one in findings if not _ADVICE.match(one.code))
    return sorted(faults, key=lambda one: (one.location.row, one.location.column))[:_PROBLEMS_SHOWN]


def _diagnostic(finding: _Finding, source: Source, catalog: Mapping[str, str | None]) -> Diagnostic:
    """The checker knows only the tools that were admitted, so what it says of any other is reworded."""
    line, column = source.place(finding.location.row, finding.location.column)
    message = values.clean(finding.message, 1_000)
    called = re.match(r"([\w.]+)\(", source.lines[line - 1][column - 1 :])
    if called and finding.code in ("unresolved-reference", "unresolved-attribute"):
        name = called[1]
        if refusal := catalog.get(name):
            return Diagnostic(line, column, "tool-not-allowed", f"The cell may not call {name}(): {refusal}.")
        hint = suggest(name, [tool for tool, refusal in catalog.items() if not refusal])
        if hint or any(tool.startswith(name.partition(".")[0] + ".") for tool in catalog):
            message = f"There is no tool {name}().{hint}"
    return Diagnostic(line, column, finding.code, message)


def _refusal(found: list[Diagnostic]) -> StepFailed:
    lines = ["The code did not pass its check, so none of it has run.", *map(str, found)]
    details = {"diagnostics": msgspec.to_builtins(found)}
    return StepFailed("cell_error", "\n".join(lines), details, retryable=False)
