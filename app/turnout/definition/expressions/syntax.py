"""Parsing with Jinja, and what can be told from its tree alone."""

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser

from turnout.definition.expressions.collections import attribute_keys
from turnout.definition.expressions.frame import ExpressionError
from turnout.definition.wording import path_step, show

_LONGEST = 1_000_000
_DEEPEST = 100
_TOO_DEEP = "the expression is nested too deeply. Split it with {% set %} or into two nodes."

# No text can hold these halves of surrogate pairs, so there are no comments and `{#` is ordinary text.
_JINJA = jinja2.Environment(
    comment_start_string="\ud800", comment_end_string="\ud801", keep_trailing_newline=True
)

# A name that no template can write, for the item that `map` or `select` is at.
ITEM = "<item>"


class _Parser(Parser):
    def parse_pow(self) -> nodes.Expr:
        """Parse powers from the right, as in mathematics. Jinja groups them from the left."""
        base = self.parse_unary()
        return nodes.Pow(base, self.parse_pow()) if self.stream.skip_if("pow") else base


def has_expression(text: str) -> bool:
    return "{{" in text or "{%" in text


def parse(text: str) -> list[nodes.Node]:
    if len(text) > _LONGEST:
        raise ExpressionError(f"text with expressions is longer than the limit of {_LONGEST:,} characters.")
    try:
        body = _Parser(_JINJA, text).parse().body
    except jinja2.TemplateSyntaxError as error:
        place = f" on its line {error.lineno}" if "\n" in text.strip() else ""
        raise ExpressionError(
            f"{show(text)} has a syntax error{place}: {str(error.message)[:200].rstrip('.')}."
        ) from None
    except RecursionError:
        raise ExpressionError(_TOO_DEEP) from None
    except (ValueError, SyntaxError):
        raise ExpressionError(f"{show(text)} has a number that cannot be read.") from None
    level = body
    for _ in range(_DEEPEST):
        if not (level := [child for node in level for child in node.iter_child_nodes()]):
            return body
    raise ExpressionError(_TOO_DEEP)


def single_expression(body: list[nodes.Node]) -> nodes.Expr | None:
    """Return the expression, if the text is one `{{ }}` and white space."""
    if len(body) != 1 or not isinstance(body[0], nodes.Output):
        return None
    parts = [part for part in body[0].nodes if not isinstance(part, nodes.TemplateData) or part.data.strip()]
    return parts[0] if len(parts) == 1 and not isinstance(parts[0], nodes.TemplateData) else None


def constant_key(node: nodes.Node) -> str | int | None:
    """Return the key that a lookup reads, if it is a constant."""
    if isinstance(node, nodes.Getattr):
        return node.attr
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return node.arg.value if type(node.arg.value) in (str, int) else None
    return None


def describe(node: nodes.Node) -> str:
    """Name an expression briefly, for a message."""
    match node:
        case nodes.Name():
            return node.name.strip("<>")
        case nodes.Getattr() | nodes.Getitem():
            key = constant_key(node)
            inner = describe(node.arg) if isinstance(node, nodes.Getitem) else ""
            return describe(node.node) + (f"[{inner}]" if key is None else path_step(key))
        case nodes.Filter(node=nodes.Expr() as subject):
            return f"({describe(subject)} | {node.name})"
        case nodes.Neg(node=nodes.Const(value=value)):
            return f"-{show(value)}"
    return "(...)"


def cost(*trees: nodes.Node | None) -> int:
    """Estimate the operations in one pass through these trees, besides what filters and loops charge."""
    return 2 + sum(_weight(node) for tree in trees if tree for node in (tree, *tree.find_all(nodes.Node)))


def _weight(node: nodes.Node) -> int:
    """Roughly how long a node takes, compared with reading a name."""
    match node:
        case nodes.Output() | nodes.Concat():
            return 2 + 4 * len(node.nodes)
        case nodes.List() | nodes.Tuple() | nodes.Dict():
            return 4 + 3 * len(node.items)
        case nodes.Filter() | nodes.Call() | nodes.For():
            return 6
        case nodes.BinExpr() | nodes.UnaryExpr() | nodes.Operand() | nodes.Test():
            return 3
    return 1


def expand_shorthand(node: nodes.Filter) -> tuple[nodes.Expr, dict[str, nodes.Expr]]:
    """Rewrite `map`, `select` and the like as an expression per item, and values to compute once before."""
    once: dict[str, nodes.Expr] = {}

    def hoist(value: nodes.Expr) -> nodes.Expr:
        if isinstance(value, nodes.Const):
            return value
        name = f"<argument {len(once) + 1}>"
        once[name] = value
        return nodes.Name(name, "load")

    item: nodes.Expr = nodes.Name(ITEM, "load")
    positional = [hoist(argument) for argument in node.args]
    named = {str(keyword.key): hoist(keyword.value) for keyword in node.kwargs}
    if node.name == "map" and not positional and named.keys() - {"default"} == {"attribute"}:
        item = _attribute(item, named["attribute"])
        if "default" in named:
            item = nodes.Filter(item, "default", [named["default"]], [], None, None)
        return item, once
    if node.name.endswith("attr"):
        if not positional:
            raise ExpressionError(f"the filter \"{node.name}\" needs a key, as in {node.name}('ok').")
        item = _attribute(item, positional.pop(0))
    if positional or named or node.name == "map":
        if not positional or not isinstance(name := positional[0], nodes.Const):
            example = "map('upper') or map(attribute='name')" if node.name == "map" else "select('gt', 1)"
            raise ExpressionError(f'the filter "{node.name}" needs a name in quotes, as in {example}.')
        keywords = [nodes.Keyword(key, value) for key, value in named.items()]
        call = nodes.Filter if node.name == "map" else nodes.Test
        item = call(item, str(name.value), positional[1:], keywords, None, None)
    return nodes.Not(item) if node.name.startswith("reject") else item, once


def _attribute(item: nodes.Expr, attribute: nodes.Expr) -> nodes.Expr:
    if not isinstance(attribute, nodes.Const):
        return nodes.Getitem(item, attribute, "load")
    for key in attribute_keys(attribute.value):
        item = nodes.Getitem(item, nodes.Const(key), "load")
    return item
