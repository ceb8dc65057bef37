"""Compile text with `{{ }}`, `{% if %}`, `{% for %}` and `{% set %}` to closures that write it."""

from collections.abc import Callable, Iterable
from io import StringIO
from typing import TypeAlias

from jinja2 import nodes

from turnout.definition.expressions import syntax
from turnout.definition.expressions.compiler import Compiler
from turnout.definition.expressions.frame import Evaluate, ExpressionError, Frame, check_size, constant
from turnout.definition.wording import shorten, show, type_name
from turnout.values import Json

_LOOP_RECORD_COST = 8

_Write: TypeAlias = Callable[[Frame, StringIO], None]


def compile_text(compiler: Compiler, body: Iterable[nodes.Node]) -> Evaluate:
    write = _block(compiler, body)

    def text(frame: Frame) -> str:
        page, outer = StringIO(newline=""), frame.locals
        frame.locals = dict(outer)
        write(frame, page)
        frame.locals = outer
        frame.allow_size(page.tell())
        return page.getvalue()

    return text


def _block(compiler: Compiler, body: Iterable[nodes.Node]) -> _Write:
    statements = [_statement(compiler, node) for node in body]

    def block(frame: Frame, page: StringIO) -> None:
        for statement in statements:
            statement(frame, page)

    return statements[0] if len(statements) == 1 else block


def _statement(compiler: Compiler, node: nodes.Node) -> _Write:
    match node:
        case nodes.Output():
            return _output(compiler, node)
        case nodes.If():
            return _if(compiler, node)
        case nodes.For(recursive=False):
            return _for(compiler, node)
        case nodes.Assign():
            value, (names, assign) = compiler.value(node.node), _target(node.target)
            compiler.bound.update(names)
            return lambda frame, page: assign(frame, value(frame))
    raise ExpressionError("the only tags are {% if %}, {% for %}, {% set name = value %} and {% raw %}.")


def _output(compiler: Compiler, node: nodes.Output) -> _Write:
    parts = [
        (constant(part.data), False) if isinstance(part, nodes.TemplateData) else (compiler.text(part), True)
        for part in node.nodes
    ]

    def output(frame: Frame, page: StringIO) -> None:
        for part, is_value in parts:
            piece = part(frame)
            if is_value and frame.escape:
                piece = frame.escape(frame, piece, page.tell())
            check_size(page.tell() + len(piece))
            page.write(piece)

    return output


def _if(compiler: Compiler, node: nodes.If) -> _Write:
    branches = [(compiler.value(each.test), _block(compiler, each.body)) for each in (node, *node.elif_)]
    otherwise = _block(compiler, node.else_)

    def choose(frame: Frame, page: StringIO) -> None:
        for test, write in branches:
            if test(frame):
                return write(frame, page)
        return otherwise(frame, page)

    return choose


def _for(compiler: Compiler, node: nodes.For) -> _Write:
    source, (names, assign) = compiler.value(node.iter), _target(node.target)
    with compiler.binding(names):
        keep = None if node.test is None else compiler.value(node.test)
    with compiler.binding([*names, "loop"]):
        write = _block(compiler, node.body)
    with compiler.binding([]):
        otherwise = _block(compiler, node.else_)
    reads_loop = any(name.name == "loop" for name in node.find_all(nodes.Name))
    cost = syntax.cost(node.test, node.target, *node.body)
    cost += len(compiler.bound) // 8 + reads_loop * _LOOP_RECORD_COST
    owner = shorten(syntax.describe(node.iter), 200)

    def loop(frame: Frame, page: StringIO) -> None:
        items, outer = source(frame), frame.locals
        if not isinstance(items, list | dict):
            raise ExpressionError(
                f'"for" goes through a list or an object, but {owner} is {type_name(type(items))}.'
            )
        frame.spend(cost * len(items))

        def enter(item: Json) -> Frame:
            frame.locals = dict(outer)
            assign(frame, item)
            return frame

        kept = [item for item in items if keep is None or keep(enter(item))]
        for at, item in enumerate(kept):
            enter(item)
            if reads_loop:
                frame.locals["loop"] = _loop_record(at, len(kept))
            write(frame, page)
        if not kept:
            frame.locals = dict(outer)
            otherwise(frame, page)
        frame.locals = outer

    return loop


def _loop_record(at: int, length: int) -> dict[str, Json]:
    return {
        "index": at + 1,
        "index0": at,
        "revindex": length - at,
        "revindex0": length - at - 1,
        "first": at == 0,
        "last": at == length - 1,
        "length": length,
    }


def _target(node: nodes.Node) -> tuple[list[str], Callable[[Frame, Json], None]]:
    """Return the names that a `for` or a `set` binds, and a function that binds them to a value."""
    parts = node.items if isinstance(node, nodes.Tuple) else [node]
    names = [part.name for part in parts if isinstance(part, nodes.Name) and part.name != "null"]
    if len(names) != len(parts):
        raise ExpressionError('"set" and "for" take a name, or several names with commas between them.')
    unpacks = isinstance(node, nodes.Tuple)

    def assign(frame: Frame, value: Json) -> None:
        if not unpacks:
            frame.locals[names[0]] = value
        elif isinstance(value, list) and len(value) == len(names):
            frame.locals.update(zip(names, value, strict=True))
        else:
            raise ExpressionError(
                f"{shorten(', '.join(names))} needs a list of {len(names)} values, not {show(value)}. "
                "For an object's keys and values, use | items."
            )

    return names, assign
