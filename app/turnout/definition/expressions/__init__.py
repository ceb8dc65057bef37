"""Expressions: Jinja's syntax, evaluated over plain JSON data under a budget.

Jinja only parses. Its tree is compiled to closures that know nothing but JSON values, so there is no
Python object, attribute or method for an expression to reach.
"""

from turnout.definition.expressions.frame import ExpressionError
from turnout.definition.expressions.syntax import has_expression
from turnout.definition.expressions.template import Template, is_single_expression, strings

__all__ = ["ExpressionError", "Template", "has_expression", "is_single_expression", "strings"]
