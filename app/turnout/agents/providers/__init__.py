"""The agent programs. A new one is a `Program` and a row here."""

from turnout.agents.providers.claude import Claude
from turnout.agents.providers.codex import Codex
from turnout.agents.providers.command import AnyCommand
from turnout.agents.providers.opencode import OpenCode
from turnout.agents.providers.programs import Program

PROGRAMS: dict[str, type[Program]] = {
    "claude": Claude,
    "codex": Codex,
    "opencode": OpenCode,
    "command": AnyCommand,
}
