"""A JSON structure whose strings may hold expressions."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from turnout.definition.expressions import syntax
from turnout.definition.expressions.compiler import Compiler
from turnout.definition.expressions.filters import percent_encode
from turnout.definition.expressions.frame import Evaluate, ExpressionError, Frame, constant
from turnout.definition.expressions.statements import compile_text
from turnout.definition.wording import Path, shorten, show
from turnout.values import Json

T = TypeVar("T")

_LONGEST_CACHED = 2_000


class Template:
    """A compiled source. Its results may share parts with the scope and the source, so do not change them."""

    __slots__ = ("_reads", "_single", "_text", "_value", "names")

    def __init__(self, source: Json) -> None:
        self._reads: dict[str, set[str | None]] = {}
        value = self._value = self._compile(source) or constant(source)
        if isinstance(source, str) and syntax.has_expression(source):
            compiled = _compiled(source)
            self._text, self._single = compiled.text, compiled.single
        else:
            self._single = False
            self._text = lambda frame: frame.text(value(frame))
        self.names = frozenset(self._reads)

    def keys(self, name: str) -> frozenset[str] | None:
        """Return the keys read under a name, or None if it is used whole or with a computed key."""
        return None if None in self._reads.get(name, ()) else self.written_keys(name)

    def written_keys(self, name: str) -> frozenset[str]:
        """Return the constant keys read under a name, however else it is used."""
        return frozenset(key for key in self._reads.get(name, ()) if key is not None)

    def value(self, scope: Mapping[str, Json]) -> Json:
        return _run(self._value, Frame(scope))

    def text(self, scope: Mapping[str, Json]) -> str:
        return _run(self._text, Frame(scope))

    def url(self, scope: Mapping[str, Json]) -> str:
        """Evaluate to text, percent-encoding each value except one that begins the address."""
        return _run(self._text, Frame(scope, _place_in_url))

    def outline(self, scope: Mapping[str, Json], keeping: Container[str]) -> str:
        """Evaluate as `url` does, but with NUL in place of each value that is not in `keeping`."""

        def blank(frame: Frame, value: str, position: int) -> str:
            return _place_in_url(frame, value, position) if value in keeping else "\0"

        frame = Frame(scope, blank)
        text = _run(self._text, frame)
        return blank(frame, text, 0) if self._single else text

    def _compile(self, source: Json) -> Evaluate | None:
        """Compile a part, or return None if it has no expression, so that it is never rebuilt."""
        if isinstance(source, str) and syntax.has_expression(source):
            compiled = _compiled(source)
            for name, keys in compiled.reads.items():
                self._reads.setdefault(name, set()).update(keys)
            return compiled.value
        if not isinstance(source, dict | list):
            return None
        parts: dict[Json, Evaluate] = {}
        for key, member in source.items() if isinstance(source, dict) else enumerate(source):
            _check_key(key)
            if part := self._compile(member):
                parts[key] = part
        if not parts:
            return None

        def fill(frame: Frame) -> Json:
            filled = source.copy()
            for key, value in zip(parts, frame.collect(part(frame) for part in parts.values()), strict=True):
                filled[key] = value
            return filled

        return fill


def strings(source: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Yield the strings and keys that hold an expression, with their paths, to check one by one."""
    if isinstance(source, str) and syntax.has_expression(source):
        yield path, source
    elif isinstance(source, dict | list):
        for key, member in source.items() if isinstance(source, dict) else enumerate(source):
            if isinstance(key, str) and syntax.has_expression(key):
                yield (*path, key), {key: None}
            yield from strings(member, (*path, key))


def is_single_expression(text: str) -> bool:
    """Whether the text gives a JSON value of any type, rather than text."""
    return syntax.has_expression(text) and _compiled(text).single


def _place_in_url(frame: Frame, value: str, position: int) -> str:
    return percent_encode(frame, value) if position else value


def _check_key(key: str | int) -> None:
    if isinstance(key, str) and syntax.has_expression(key):
        raise ExpressionError(
            f"the key {show(key)} holds an expression, but only values are evaluated. "
            'Build the object in one expression: "{{ {input.key: input.value} }}".'
        )


def _run(evaluate: Callable[[Frame], T], frame: Frame) -> T:
    try:
        return evaluate(frame)
    except ExpressionError as error:
        raise ExpressionError(str(error)) from None
    except RecursionError:
        raise ExpressionError("the expression builds a value that is nested too deeply.") from None
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ExpressionError(
            f"the expression cannot use these values: {shorten(str(error), 200)}."
        ) from None


@dataclass(frozen=True, slots=True)
class _Compiled:
    value: Evaluate
    text: Callable[[Frame], str]
    single: bool
    reads: Mapping[str, set[str | None]]


def _compile_string(text: str) -> _Compiled:
    body, compiler = syntax.parse(text), Compiler()
    if (expression := syntax.single_expression(body)) is not None:
        return _Compiled(compiler.value(expression), compiler.text(expression), True, compiler.reads)
    write = compile_text(compiler, body)
    return _Compiled(write, write, False, compiler.reads)


_compile_cached = lru_cache(maxsize=4_096)(_compile_string)


def _compiled(text: str) -> _Compiled:
    try:
        return _compile_cached(text) if len(text) <= _LONGEST_CACHED else _compile_string(text)
    except RecursionError:
        raise ExpressionError("the expression is nested too deeply.") from None
