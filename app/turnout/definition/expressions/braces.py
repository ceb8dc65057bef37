"""Tell an expression from braces that are only text."""

import re

from turnout.definition.expressions import ExpressionError, Template, has_expression

EXPRESSION = re.compile(r"\{\{.{0,500}?\}\}|\{%.{0,500}?%\}", re.DOTALL)
_NAMES = frozenset({"input", "output", "run", "step", "nodes", "parent", "index", "workspace", "secrets"})
_BETWEEN_BRACES = re.compile(r"\{\{([^{}]*)\}\}")
_AFTER_A_DOLLAR = re.compile(r"\$\{\{(.{0,500}?)\}\}", re.DOTALL)
_READ = r"""(?<![\w.$'"])(?:{})(?:\.\w|\[|\s*\||\s*$)"""
_READS_A_NAME = re.compile(_READ.format("|".join(sorted(_NAMES))))
# GitHub has `secrets` too, and its names may have hyphens, as in `inputs.dry-run`.
_READS_OUR_OWN_NAME = re.compile(r"(?<!\w-)" + _READ.format("|".join(sorted(_NAMES - {"secrets"}))))


def is_evaluable(text: str) -> bool:
    """Whether the text holds expressions that compile, and that read only names which Turnout has."""
    try:
        return has_expression(text) and Template(text).names <= _NAMES
    except ExpressionError:
        return False


def looks_like_expression(text: str) -> bool:
    """Whether braces in the text read as an expression. Go's `{{.Id}}` and GitHub's `${{ env.X }}` do not."""
    if any(_READS_OUR_OWN_NAME.search(inside) for inside in _AFTER_A_DOLLAR.findall(text)):
        return True
    text = text.replace("${{", "")
    if not has_expression(text):
        return False
    if any(_READS_A_NAME.search(inside) for inside in _BETWEEN_BRACES.findall(text)):
        return True
    try:
        return bool(Template(text).names)
    except ExpressionError:
        return False
