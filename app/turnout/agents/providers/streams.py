"""Programs that tell what they do as JSON events, one to a line."""

import json
import re
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import msgspec

from turnout import values
from turnout.agents.children import Child
from turnout.agents.command import read_output
from turnout.agents.outcomes import BadResult, WorkFailed
from turnout.agents.providers.programs import Dead, Program, RateLimited, SessionLost, Unusable
from turnout.definition.contracts.outline import wants_no_text, wants_only_text
from turnout.values import Json

Event = TypeVar("Event")

_EXCERPT_CHARS = 2_000
# The programs refuse not much more, and in a way that would look like a dead profile.
TEXT_CHARS = 1_000_000
_FENCE = re.compile(r"^```(?:json)?[ \t]*\r?$", re.MULTILINE)
_DEAD = re.compile(
    r"status:? 40[123]\b|unauthorized|api[ _-]?key|not logged in|(log|sign) ?in again"
    r"|missing environment variable|quota exceeded|current quota|insufficient.(quota|balance|credits)"
    r"|credit balance|model.{0,100}(does not exist|not.?found|is not supported)",
    re.IGNORECASE,
)
_LIMITED = re.compile(r"status:? 429\b|rate.?limit|too many requests|usage limit", re.IGNORECASE)
_WAIT = re.compile(r"(?:try again|retry) in (\d+(?:\.\d+)?) ?s", re.IGNORECASE)


def trouble_in(message: str) -> Unusable | None:
    """Recognise a rate limit or a dead profile in a program's error. Pass no text from a model or a tool."""
    if _LIMITED.search(message):
        return RateLimited(message, float(wait[1]) if (wait := _WAIT.search(message)) else None)
    return Dead(message) if _DEAD.search(message) else None


class Streaming(Program, Generic[Event]):
    lost_session: ClassVar[str]
    """What the program writes to stderr if it cannot find a session."""
    event_type: type[Event]

    answer = ""
    finished = False
    failure: Exception | None = None

    @abstractmethod
    def arguments(self, scratch: Path) -> list[str]: ...

    @abstractmethod
    def on_event(self, event: Event) -> None: ...

    def on_stderr(self, line: str) -> None:
        self.show(line)

    async def converse(self, child: Child, scratch: Path) -> None:
        if len(self.turn.text) > TEXT_CHARS:
            raise WorkFailed(
                f"The prompt and input have {len(self.turn.text):,} characters, and the limit for an agent "
                f"program is {TEXT_CHARS:,}. Give the node less input, or put it in a file of the workspace.",
                retryable=False,
            )
        argv = [self.profile.executable, *self.arguments(scratch)]
        await child.run(argv, self.turn.text.encode(), self._on_line, self.on_stderr)
        if self.finished and self.failure is None:
            return
        if self.turn.session and not self.has_spoken and self.lost_session in child.stderr:
            raise SessionLost
        if self.failure:
            raise self.failure
        ending = child.ending(f"Without an answer, {self.profile.provider}")
        # One that exits before it has a session has refused its arguments or its configuration.
        raise Dead(ending) if self.session is None and child.exit_code > 0 else WorkFailed(ending)

    def output(self) -> Json:
        """Parse the last message, taking JSON out of a code fence if the model has put it in one."""
        text, contract = self.answer.strip(), self.turn.work.output_schema
        if not text:
            raise BadResult("The last message was empty.")
        parts = _FENCE.split(text)
        if len(parts) == 3 and not wants_only_text(contract):
            only_json = text.startswith("```json") and not parts[2]
            text = parts[1].strip() if only_json or wants_no_text(contract) else text
        return read_output(text.encode(errors="replace"), contract, "The last message")

    def began(self, session: str | None) -> None:
        if session and self.session is None:
            self.session = session
            self.session_known.set()

    def said(self, text: str) -> None:
        self.has_spoken, self.answer = True, text
        self.log.line(text)

    def used(self, tool: str, arguments: Json) -> None:
        self.has_spoken = True
        shown = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        self.show(f"→ {tool} {shown}")

    def got(self, output: str) -> None:
        self.show("  " + output.strip().replace("\n", "\n  "))

    def show(self, text: str) -> None:
        if text.strip():
            self.log.line(values.clean(self.log.masked(text), _EXCERPT_CHARS))

    def _on_line(self, line: bytes) -> None:
        try:
            # msgspec's parser refuses half a surrogate pair, which text that JavaScript has cut may have.
            event = msgspec.convert(json.loads(line), self.event_type)
        except (ValueError, RecursionError):
            self.show(line.decode(errors="replace"))
        else:
            self.on_event(event)
