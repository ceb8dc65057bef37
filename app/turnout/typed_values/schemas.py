"""Rewriting pydantic's core schemas."""

from collections.abc import Callable
from typing import Any

_NOT_SCHEMAS = ("default", "metadata", "serialization", "config", "expected", "members")


def rewritten(node: Any, change: Callable[[dict[str, Any]], Any]) -> Any:
    """Apply `change` to each part, from the leaves up. If it returns each as it was, so does this."""
    if type(node) in (list, tuple):
        members = [rewritten(each, change) for each in node]
        return node if all(a is b for a, b in zip(members, node, strict=True)) else type(node)(members)
    if not isinstance(node, dict):
        return node
    kind = node.get("type")
    skipped = _NOT_SCHEMAS if isinstance(kind, str) else ()
    changed = {
        key: new
        for key, each in node.items()
        if key not in skipped and (new := rewritten(each, change)) is not each
    }
    if changed and kind == "model":
        changed["custom_init"] = False  # `__init__` calls the prebuilt validator.
    node = node | changed if changed else node
    return change(node) if isinstance(kind, str) else node
