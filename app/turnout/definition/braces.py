"""Telling an expression from braces that are only text."""

import re

from turnout.definition.expressions import ExpressionError, Template
from turnout.definition.expressions.syntax import has_expression

EXPRESSION = re.compile(r"\{\{.{0,500}?\}\}|\{%.{0,500}?%\}", re.DOTALL)
_NAMES = frozenset({"input", "output", "run", "step", "nodes", "parent", "index", "workspace", "secrets"})
_BETWEEN_BRACES = re.compile(r"\{\{([^{}]*)\}\}")
_READS_A_NAME = re.compile(rf"""(?<![\w.$'"])(?:{"|".join(sorted(_NAMES))})(?:\.\w|\[|\s*\||\s*$)""")


def is_evaluable(text: str) -> bool:
    """Whether the text holds expressions that compile, and that read only names which Turnout has."""
    try:
        return has_expression(text) and Template(text).names <= _NAMES
    except ExpressionError:
        return False


def looks_like_expression(text: str) -> bool:
    """Whether braces in the text read as an expression. Go's `{{.Id}}` and GitHub's `${{ env.X }}` do not."""
    text = text.replace("${{", "")
    if not has_expression(text):
        return False
    if any(_READS_A_NAME.search(inside) for inside in _BETWEEN_BRACES.findall(text)):
        return True
    try:
        return bool(Template(text).names)
    except ExpressionError:
        return False
