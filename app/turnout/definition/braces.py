"""Telling an expression from braces that are only text."""

import re

from turnout.definition.expressions import ExpressionError, Template
from turnout.definition.expressions.syntax import has_expression

EXPRESSION = re.compile(r"\{\{.{0,500}?\}\}|\{%.{0,500}?%\}", re.DOTALL)
_NAMES = frozenset({"input", "output", "run", "step", "nodes", "parent", "index", "workspace", "secrets"})


def is_evaluable(text: str) -> bool:
    """Whether the text holds expressions that compile, and that read only names which Turnout has."""
    try:
        return has_expression(text) and Template(text).names <= _NAMES
    except ExpressionError:
        return False
