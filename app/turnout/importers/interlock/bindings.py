"""Interlock's data paths and bindings, as expressions and as the cases of a condition."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from turnout.definition.wording import show
from turnout.importers.interlock import formats as il
from turnout.importers.interlock.layout import Layout
from turnout.importers.templates import Code, failure, member, source, template
from turnout.values import Json

_REFUSED = frozenset(("__proto__", "prototype", "constructor"))


def lookup(owner: str, path: str) -> str:
    """Write an expression for the value at a path, which fails if the path is missing."""
    keys = _keys(path)
    if _REFUSED.intersection(keys):
        return failure(f"The path {path} is not allowed.")
    for at, key in enumerate(keys):
        # Only as the last key can `length` count a list: a number has no keys.
        if key == "length" and at == len(keys) - 1:
            return f"({owner} | length if {owner} is list else {owner}.length)"
        owner = member(owner, key)
    return owner


def condition_case(path: str, equals: Json) -> dict[str, Json]:
    """Write a condition's case, without its route: with `path` if that means the same here, else `when`."""
    keys = _keys(path)
    if all(map(_is_plain, keys)):
        return {"path": ".".join(keys), "equals": equals}
    return {"when": template(Code(f"{lookup('input', path)} == {source(equals)}"))}


def _keys(path: str) -> list[str]:
    return [] if path in ("", "$") else path.removeprefix("$.").split(".")


def _is_plain(key: str) -> bool:
    if key.isdecimal():
        return re.fullmatch("0|[1-9][0-9]*", key) is not None
    return key not in ("", "length", *_REFUSED) and "{{" not in key


class Unconvertible(Exception):
    """A node cannot be converted. The message goes after the node's name."""


@dataclass(frozen=True)
class Binder:
    """Converts one node's bindings. `data` is the expression for what a binding calls `input`."""

    node: il.Node
    data: str
    layout: Layout
    is_root: bool
    change: Callable[[str], None]

    def build(self, bindings: il.Bindings) -> dict[str, Json]:
        return {name: self._value(binding) for name, binding in bindings.items()}

    def _value(self, binding: il.PathBinding | il.LiteralBinding | il.ObjectBinding) -> Json:
        if isinstance(binding, il.LiteralBinding):
            return binding.value
        if isinstance(binding, il.ObjectBinding):
            return self.build(binding.fields)
        owner = self._owner(binding)
        found = lookup(owner, binding.path)
        if "default" not in binding.model_fields_set or found == owner:
            return Code(found)
        found += f" | default({source(binding.default)})"
        if binding.source == "node":
            # The default stands in for a missing path, not for a node that has not run.
            found += f" if {owner} is defined else {failure(f'Node {binding.node_id} has not run.')}"
        return Code(found)

    def _owner(self, binding: il.PathBinding) -> str:
        nodes = self.layout.nodes
        match binding.source:
            case "input":
                return self.data
            case "itemInput":
                if not isinstance(batch := nodes.get(self.node.batch_id or ""), il.Batch):
                    raise Unconvertible('binds "itemInput", but is not in a batch.')
                return f"{lookup('parent', batch.items_path)}[index]"
            case "node":
                other = nodes.get(binding.node_id)
                if other is None or other.batch_id != self.node.batch_id:
                    raise Unconvertible(f"binds the node {show(binding.node_id)}, which is not in its scope.")
                if self.layout.runs_after_timeout(self.node, other):
                    self.change(f"after {show(other.id)} times out, a binding no longer reads its input.")
                return member("nodes", self.layout.last(other))
            case "rootInput" if not self.is_root:
                self.change(
                    '"rootInput" now reads this workflow\'s own input. Have its callers pass that down.'
                )
        return "run.input"
