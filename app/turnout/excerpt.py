"""Text of any length, of which only the start and the end are kept."""

from turnout import limits
from turnout.values import clean

_HEAD = limits.LOG_CHARS // 4
_TAIL = limits.LOG_CHARS - _HEAD - 64  # leaves room for the line that says what was cut


class Excerpt:
    __slots__ = ("_kept", "_parts", "written")

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._kept = self.written = 0

    def add(self, text: str) -> None:
        self._parts.append(text)
        self.written += len(text)
        self._kept += len(text)
        if self._kept > 2 * limits.LOG_CHARS:
            whole = "".join(self._parts)
            self._parts = [whole[:_HEAD], whole[-_TAIL:]]
            self._kept = _HEAD + _TAIL

    def text(self) -> str:
        """Return at most `LOG_CHARS` characters, in a form that can be stored."""
        text = "".join(self._parts)
        if self.written > limits.LOG_CHARS:
            text = f"{text[:_HEAD]}\n[{self.written - _HEAD - _TAIL} characters cut]\n{text[-_TAIL:]}"
        return clean(text, limits.LOG_CHARS)
