"""Write Turnout's expressions, and escape plain data so that it is not read as one."""

import re
from dataclasses import dataclass

from turnout import values
from turnout.definition.expressions import has_expression
from turnout.values import Json


@dataclass(frozen=True)
class Code:
    """An expression's source, without its braces."""

    source: str


def template(value: Json) -> Json:
    """Write a field that evaluates to `value`: each `Code` in it is computed, and the rest is kept."""
    if isinstance(value, Code) or (isinstance(value, dict) and any(map(has_expression, value))):
        return f"{{{{ {source(value)} }}}}"
    if isinstance(value, dict):
        return {key: template(member) for key, member in value.items()}
    if isinstance(value, list):
        return [template(member) for member in value]
    return _literal(value) if isinstance(value, str) and has_expression(value) else value


def source(value: Json) -> str:
    """Write an expression that gives `value`."""
    if isinstance(value, Code):
        return value.source
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {source(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(source, value)) + "]"
    return repr(value) if isinstance(value, str) else values.dumps(value)


def member(owner: str, key: str) -> str:
    """Write an expression that reads a key of an object, or an index of a list."""
    if re.fullmatch("0|[1-9][0-9]{0,8}", key):
        return f"{owner}[{key}]"
    return f"{owner}.{key}" if key.isascii() and key.isidentifier() else f"{owner}[{key!r}]"


def failure(message: str) -> str:
    return f"fail({message!r})"


def duration(milliseconds: int) -> str:
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1_000)):
        if milliseconds >= size and milliseconds % size == 0:
            return f"{milliseconds // size}{unit}"
    return f"{milliseconds}ms"


def _literal(text: str) -> str:
    # A raw block cannot hold its own end, and Jinja turns a carriage return into a newline even there.
    if "endraw" not in text and "\r" not in text:
        return f"{{% raw %}}{text}{{% endraw %}}"
    return re.sub(r"\{(?=[{%\r])|\r", lambda found: f"{{{{ {found[0]!r} }}}}", text)
