"""Build JSON data from a parser's events, and record the line that each value came from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from turnout import limits
from turnout.definition.wording import Path, show
from turnout.values import Json

QUOTE_IT = 'a value that starts with {{ must be in quotes, as in "{{ input.name }}".'
MERGE = "\0<<"


class Fault(NamedTuple):
    path: Path
    message: str
    line: int | None = None


class Unreadable(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        self.fault = Fault((), message, line)


class Mark(NamedTuple):
    line: int
    written: str | None = None


class _Built(NamedTuple):
    """A finished value, with its size and depth once every alias in it is written out."""

    value: Json
    size: int
    depth: int = 0
    written: str | None = None


@dataclass(slots=True)
class _Open:
    container: Json
    line: int
    anchor: str | None = None
    key: str | None = None
    key_line: int = 0
    size: int = 2
    depth: int = 0
    unquoted: bool = False
    merged: set[str] = field(default_factory=set)


class Document:
    """Call `open`, `scalar`, `alias` and `close` in the order of the text, then read `data`."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self._marks: dict[tuple[int, str | int], Mark] = {}
        self._anchors: dict[str, _Built] = {}
        self._roots: list[Json] = []
        self._stack = [_Open(self._roots, 1)]
        # Marks go by id(), so no container may be freed and its id used again.
        self._containers: list[Json] = []
        self._size = 0

    @property
    def data(self) -> Json:
        return self._roots[0] if self._roots else None

    @property
    def wants_key(self) -> bool:
        return self._stack[-1].key is None and isinstance(self._stack[-1].container, dict)

    def mark(self, path: Path) -> Mark:
        """Return the position of the value at a path, or else of the nearest value that holds it."""
        mark, container = Mark(1), self._roots
        for step in (0, *path):
            if (id(container), step) not in self._marks:
                return Mark(mark.line)
            mark, container = self._marks[id(container), step], container[step]  # type: ignore[index]
        return mark

    def complain(self, message: str, line: int) -> None:
        """Note a fault at the value that is being read, and read on."""
        steps = (
            len(each.container) if isinstance(each.container, list) else each.key for each in self._stack[1:]
        )
        if len(self.faults) < 1_000:
            self.faults.append(Fault(tuple(step for step in steps if step is not None), message, line))

    def open(self, container: Json, line: int, anchor: str | None = None) -> None:
        if self.wants_key and (isinstance(container, list) or self._stack[-1].container):
            raise Unreadable("a key must be text, not a list or an object. Put it in quotes.", line)
        _check_depth(len(self._stack), line)
        self._stack[-1].unquoted |= self.wants_key
        self._containers.append(container)
        self._stack.append(_Open(container, line, anchor))

    def close(self) -> None:
        done = self._stack.pop()
        if done.unquoted and not self.wants_key:
            self.complain(QUOTE_IT, done.line)
        value = "" if done.unquoted else done.container
        self._add(_Built(value, done.size, done.depth + 1), done.line, done.anchor)

    def scalar(self, value: Json, written: str, line: int, anchor: str | None = None) -> None:
        self._grow(len(written) + 1, line)
        self._add(_Built(value, len(written) + 1, 0, written), line, anchor)

    def alias(self, name: str, line: int) -> None:
        if (built := self._anchors.get(name)) is None:
            problem = f"{show('*' + name)} names no finished &anchor above it."
            raise Unreadable(f"{problem} If it is text, put it in quotes.", line)
        if self.wants_key and built.written is None:
            raise Unreadable("a key must be text, not a list or an object.", line)
        _check_depth(len(self._stack) - 1 + built.depth, line)
        self._grow(built.size, line)
        self._add(built, line, None)

    def _grow(self, size: int, line: int) -> None:
        self._size += size
        if self._size > limits.SUBMITTED_VALUE_BYTES:
            most = limits.SUBMITTED_VALUE_BYTES // limits.MIB
            raise Unreadable(
                f"with its aliases written out, this is larger than the limit of {most} MiB.", line
            )

    def _add(self, built: _Built, line: int, anchor: str | None) -> None:
        top = self._stack[-1]
        if anchor is not None:
            self._anchors[anchor] = built
        top.size += built.size
        top.depth = max(top.depth, built.depth)
        if isinstance(top.container, list):
            if top.container is self._roots and self._roots and built.value is not None:
                raise Unreadable("a second document starts here. Keep one in each file.", line)
            self._marks[id(top.container), len(top.container)] = Mark(line, built.written)
            top.container.append(built.value)
        elif top.key is None:
            top.key, top.key_line = MERGE if built.value is MERGE else built.written or "", line
        else:
            self._set(top, top.key, built)
            top.key = None

    def _set(self, top: _Open, key: str, built: _Built) -> None:
        if key is MERGE:
            self._merge(top, built.value)
        elif key in top.container and key not in top.merged:
            first = self._marks[id(top.container), key].line
            self.complain(
                f"the key {show(key)} is written twice; the first is on line {first}.", top.key_line
            )
        else:
            top.merged.discard(key)
            top.container[key] = built.value
            self._marks[id(top.container), key] = Mark(top.key_line, built.written)

    def _merge(self, top: _Open, value: Json) -> None:
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise Unreadable("<< takes an object, or a list of objects, to copy keys from.", top.key_line)
            for key in source:
                if key not in top.container:
                    top.merged.add(key)
                    top.container[key] = source[key]
                    self._marks[id(top.container), key] = self._marks[id(source), key]


def _check_depth(depth: int, line: int) -> None:
    if depth > limits.JSON_DEPTH:
        raise Unreadable(f"this is nested deeper than the limit of {limits.JSON_DEPTH} levels.", line)
