"""A handler that is a shell command: the work goes to its stdin, and its stdout is the result."""

import msgspec

from turnout import limits, values
from turnout.agents.handling import Assignment, WorkFailed
from turnout.definition.expected import wants_no_text, wants_only_text
from turnout.errors import Invalid, TooLarge
from turnout.processes import CannotStart, OutputTooLarge, child_environment, run_process
from turnout.values import Json
from turnout.wire import Work

_STDERR_CHARS = 2_000
_STDOUT = "The command's output"


async def run_command(command: str, work: Assignment) -> Json:
    stderr = ""

    def keep_tail(text: str) -> None:
        nonlocal stderr
        stderr = (stderr + text)[-_STDERR_CHARS:]

    try:
        finished = await run_process(
            ["bash", "-c", command],
            stdin=msgspec.json.encode({field: getattr(work, field) for field in Work.__struct_fields__})
            + b"\n",
            env=child_environment({}),
            cwd=None,
            stdout_limit=limits.SUBMITTED_VALUE_BYTES,
            on_stderr=keep_tail,
        )
    except (CannotStart, OutputTooLarge) as error:
        raise WorkFailed(str(error)) from None
    if code := finished.exit_code:
        ending = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
        raise WorkFailed(f"The command {ending}.\n{stderr}".strip())
    if not finished.stdout.strip():
        raise WorkFailed(f"The command printed nothing on stdout.\n{stderr}".strip())
    return read_output(finished.stdout, work.output_schema)


def read_output(stdout: bytes, contract: Json) -> Json:
    """JSON, or plain text where the contract allows a string. Where it allows nothing else, 42 is text."""
    try:
        output = values.parse(stdout, _STDOUT)
        if isinstance(output, str) or not wants_only_text(contract):
            return output
    except (Invalid, TooLarge) as error:
        if wants_no_text(contract):
            raise WorkFailed(error.message) from None
    try:
        return stdout.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise WorkFailed(f"{_STDOUT} is not UTF-8 text: {error}.") from None
