"""Any command as a provider. It keeps no session, so each turn is told everything."""

from pathlib import Path

import msgspec

from turnout.agents import usage
from turnout.agents.children import Child
from turnout.agents.command import output_of, work_as_json
from turnout.agents.providers.programs import Dead, Program, RateLimited
from turnout.values import Json
from turnout.wire import Usage

_TRY_LATER = 75  # EX_TEMPFAIL
_UNUSABLE = (78, 126, 127)  # EX_CONFIG, and Bash's codes for a program that it cannot run or find


class AnyCommand(Program):
    def variables(self, scratch: Path) -> dict[str, str]:
        return {"TURNOUT_USAGE": str(scratch / "usage.json"), "TURNOUT_MODEL": self.profile.model or ""}

    async def converse(self, child: Child, scratch: Path) -> None:
        turn, self._child = self.turn, child
        stdin = work_as_json(
            turn.work, {"text": turn.text, "last_error": turn.correction or turn.work.last_error}
        )
        try:
            await child.run(
                ["bash", "-c", self.profile.command or "", "bash", *self.profile.arguments], stdin
            )
        finally:
            self._read_usage(scratch / "usage.json")
        if child.exit_code == _TRY_LATER:
            raise RateLimited(child.ending("The command"))
        if child.exit_code in _UNUSABLE:
            raise Dead(child.ending("The command"))

    def output(self) -> Json:
        return output_of(self._child, self.turn.work.output_schema)

    def _read_usage(self, file: Path) -> None:
        try:
            self.calls = usage.parts_of(msgspec.json.decode(file.read_bytes(), type=Usage))
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            self.log.line(f"[turnout] The usage in $TURNOUT_USAGE is left out: {error}.")
