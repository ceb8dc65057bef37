"""Compile Jinja's expression trees to closures over JSON values."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from jinja2 import nodes

from turnout import values
from turnout.definition.expressions import syntax
from turnout.definition.expressions.collections import FILTERS, FUNCTIONS, object_key
from turnout.definition.expressions.frame import Evaluate, ExpressionError, Frame, Missing, constant
from turnout.definition.expressions.functions import Function
from turnout.definition.expressions.operators import ARITHMETIC, COMPARISONS, lookup, sliced
from turnout.definition.expressions.predicates import TESTS
from turnout.definition.wording import shorten, show, type_name
from turnout.errors import TurnoutError
from turnout.values import Json

_COVERING_COST = 12


class Compiler:
    """Compiles the expressions of one string, and notes what they read.

    `reads` has each free name with the constant keys read under it; None among them means any key.
    """

    def __init__(self) -> None:
        self.reads: dict[str, set[str | None]] = {}
        self.bound: set[str] = set()

    @contextmanager
    def binding(self, names: Iterable[str]) -> Iterator[None]:
        outer, self.bound = self.bound, {*self.bound, *names}
        yield
        self.bound = outer

    def value(self, node: nodes.Node) -> Evaluate:
        match node:
            case nodes.Const():
                return constant(_literal(node.value))
            case nodes.Name():
                return self._name(node.name, None)
            case nodes.Getattr() | nodes.Getitem():
                return self._lookup(node)
            case nodes.List() | nodes.Tuple():
                members = [self.value(member) for member in node.items]
                return lambda frame: frame.collect(member(frame) for member in members)
            case nodes.Dict():
                return self._object(node)
            case nodes.CondExpr():
                otherwise = _no_else if node.expr2 is None else self.value(node.expr2)
                return _choice(self.value(node.test), self.value(node.expr1), otherwise)
            case nodes.BinExpr():
                return _binary(node.operator, self.value(node.left), self.value(node.right))
            case nodes.Not():
                operand = self.value(node.node)
                return lambda frame: not operand(frame)
            case nodes.UnaryExpr():
                return _binary(node.operator, constant(0), self.value(node.node))
            case nodes.Concat():
                parts = [self.text(part) for part in node.nodes]
                return lambda frame: "".join(frame.collect(part(frame) for part in parts))
            case nodes.Compare():
                return self._comparison(node)
            case nodes.Filter() | nodes.Test() | nodes.Call() if node.dyn_args or node.dyn_kwargs:
                raise ExpressionError("arguments cannot be spread with * or **.")
            case nodes.Filter(node=nodes.Expr() as subject):
                return self._filter(node, subject)
            case nodes.Test(name="defined" | "undefined", args=[], kwargs=[]):
                return _presence(self.value(node.node), node.name == "defined")
            case nodes.Test():
                return self._call(TESTS[node.name], node, node.node)
            case nodes.Call(node=nodes.Name(name=name)):
                return self._call(FUNCTIONS[name], node)
            case nodes.Call(node=nodes.Getattr(attr=method)):
                raise ExpressionError(_no_methods(method))
        raise ExpressionError("only range() and fail() can be called. The rest are filters, as in x | upper.")

    def text(self, node: nodes.Node) -> Evaluate:
        """Compile an expression that gives text, where an `if` without `else` gives the empty string."""
        if isinstance(node, nodes.CondExpr):
            otherwise = constant("") if node.expr2 is None else self.text(node.expr2)
            return _choice(self.value(node.test), self.text(node.expr1), otherwise)
        value = self.value(node)
        return lambda frame: frame.text(value(frame))

    def _name(self, name: str, key: str | int | None) -> Evaluate:
        if name == "null":
            return constant(None)
        local = name in self.bound
        if not local:
            self.reads.setdefault(name, set()).add(None if key is None else str(key))

        def read(frame: Frame) -> Json:
            try:
                return frame.locals[name] if local else frame.scope[name]
            except KeyError:
                raise Missing(f"{shorten(name)} is not defined here.") from None

        return read

    def _lookup(self, node: nodes.Getattr | nodes.Getitem) -> Evaluate:
        key, owner = syntax.constant_key(node), shorten(syntax.describe(node.node), 200)
        whole = node.node
        parent = self._name(whole.name, key) if isinstance(whole, nodes.Name) else self.value(whole)
        if isinstance(node, nodes.Getitem) and isinstance(part := node.arg, nodes.Slice):
            bounds = [self.value(bound or nodes.Const(None)) for bound in (part.start, part.stop, part.step)]
            return lambda frame: sliced(frame, parent(frame), [bound(frame) for bound in bounds])
        if isinstance(node, nodes.Getitem) and key is None:
            computed = self.value(node.arg)
            return lambda frame: lookup(owner, parent(frame), computed(frame))

        def read(frame: Frame) -> Json:
            container = parent(frame)
            if type(container) is dict and key in container:
                return container[key]
            return lookup(owner, container, key)

        return read

    def _object(self, node: nodes.Dict) -> Evaluate:
        parts = [self.value(part) for pair in node.items for part in (pair.key, pair.value)]

        def build(frame: Frame) -> Json:
            flat = iter(frame.collect(part(frame) for part in parts))
            return {object_key(key): next(flat) for key in flat}

        return build

    def _comparison(self, node: nodes.Compare) -> Evaluate:
        first = self.value(node.expr)
        rest = [(COMPARISONS[operand.op], self.value(operand.expr)) for operand in node.ops]

        def compare(frame: Frame) -> bool:
            left = first(frame)
            for holds, operand in rest:
                right = operand(frame)
                if not holds(frame, left, right):
                    return False
                left = right
            return True

        return compare

    def _call(
        self, function: Function, node: nodes.Filter | nodes.Test | nodes.Call, *subject: nodes.Expr
    ) -> Evaluate:
        positional = [self.value(argument) for argument in (*subject, *node.args)]
        return function.call(positional, {str(each.key): self.value(each.value) for each in node.kwargs})

    def _filter(self, node: nodes.Filter, subject: nodes.Expr) -> Evaluate:
        match node:
            case nodes.Filter(name="default" | "d"):
                return self._default(node, subject)
            case nodes.Filter(name="each" | "where", args=[body], kwargs=[]):
                return self._each(node.name, subject, "item", body, {})
            case nodes.Filter(name="each" | "where", args=[nodes.Name(name=name), body], kwargs=[]):
                return self._each(node.name, subject, name, body, {})
            case nodes.Filter(name="each" | "where"):
                raise ExpressionError(
                    f"write {node.name}(item.key), or {node.name}(row, row.key) to name the item."
                )
            case nodes.Filter(name="map" | "select" | "reject" | "selectattr" | "rejectattr"):
                return self._each(node.name, subject, syntax.ITEM, *syntax.expand_shorthand(node))
        return self._call(FILTERS[node.name], node, subject)

    def _default(self, node: nodes.Filter, subject: nodes.Expr) -> Evaluate:
        given = dict(zip(("default_value", "boolean"), node.args, strict=False))
        given |= {str(each.key): each.value for each in node.kwargs}
        if len(given) < len(node.args) + len(node.kwargs) or given.keys() - {"default_value", "boolean"}:
            raise ExpressionError('the filter "default" takes a value, and true to replace empty values too.')
        wanted = self.value(subject)
        fallback = self.value(given.get("default_value", nodes.Const("")))
        also_empty = self.value(given.get("boolean", nodes.Const(False)))

        def default(frame: Frame) -> Json:
            try:
                value = wanted(frame)
                if value or not also_empty(frame):
                    return value
            except Missing:
                frame.spend(_COVERING_COST)
            return fallback(frame)

        return default

    def _each(
        self, title: str, subject: nodes.Expr, name: str, body: nodes.Expr, once: dict[str, nodes.Expr]
    ) -> Evaluate:
        source, cost = self.value(subject), syntax.cost(body) + len(self.bound) // 8
        arguments = {key: self.value(argument) for key, argument in once.items()}
        with self.binding([name, *once]):
            evaluate = self.value(body)
        owner = shorten(syntax.describe(subject), 200)

        def results(frame: Frame, items: list[Json]) -> Iterator[Json]:
            for at, frame.locals[name] in enumerate(items):
                try:
                    yield evaluate(frame)
                except Missing as missing:
                    # No longer a Missing, so a `default` after the whole list cannot hide a mistyped key.
                    raise ExpressionError(f"in {owner}[{at}], {missing}") from None

        def each(frame: Frame) -> list[Json]:
            items, outer = source(frame), frame.locals
            if not isinstance(items, list):
                raise ExpressionError(
                    f'the filter "{title}" takes a list, but {owner} is {type_name(type(items))}.'
                )
            frame.spend(cost * (len(items) + 1))
            frame.locals = outer | {key: argument(frame) for key, argument in arguments.items()}
            if title in ("each", "map"):
                made = frame.collect(results(frame, items))
            else:
                made = [item for item, keep in zip(items, results(frame, items), strict=True) if keep]
            frame.locals = outer
            return made

        return each


def _literal(value: Json) -> Json:
    try:
        values.built(value, "a constant in the expression")
    except TurnoutError as error:
        raise ExpressionError(error.message.replace(", at $.", ".")) from None
    return value


def _choice(test: Evaluate, then: Evaluate, otherwise: Evaluate) -> Evaluate:
    return lambda frame: then(frame) if test(frame) else otherwise(frame)


def _no_else(frame: Frame) -> Json:
    raise Missing('an "if" did not hold and has no "else", so there is no value. Add "else null".')


def _binary(symbol: str, left: Evaluate, right: Evaluate) -> Evaluate:
    if symbol == "and":
        return lambda frame: left(frame) and right(frame)
    if symbol == "or":
        return lambda frame: left(frame) or right(frame)
    apply = ARITHMETIC[symbol]
    return lambda frame: apply(frame, left(frame), right(frame))


def _presence(subject: Evaluate, answer_if_present: bool) -> Evaluate:
    def test(frame: Frame) -> bool:
        try:
            subject(frame)
        except Missing:
            frame.spend(_COVERING_COST)
            return not answer_if_present
        return answer_if_present

    return test


def _no_methods(method: str) -> str:
    name = {"get": "default", "strip": "trim", "splitlines": "lines", "update": "merge"}.get(method, method)
    instead = (
        f"x | {name}" if name in FILTERS.names else f"x is {name}" if name in TESTS.names else "a filter"
    )
    return f"values have no methods, so {show(method)} cannot be called. Use {instead}."
