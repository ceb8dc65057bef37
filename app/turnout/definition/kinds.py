"""What is particular to each kind of node, as far as reading and checking a workflow goes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from turnout.definition import models
from turnout.definition.documents import Fault
from turnout.definition.models import BaseNode, Graph
from turnout.definition.wording import Path, show
from turnout.values import Json

MODELS: dict[str, type[BaseNode]] = {
    get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(get_args(models.Node)[0])
}


class TemplateField(NamedTuple):
    """A field that may hold expressions. `extra_names` are those that it sees beyond the usual ones."""

    path: Path
    source: Json
    extra_names: tuple[str, ...] = ()
    is_test: bool = False


def _nothing(node: BaseNode) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Kind:
    """Each function takes a node of the kind. Paths start at the node, and messages follow its name."""

    templates: Callable[[Any], Iterable[TemplateField]] = _nothing
    routes: Callable[[Any], Iterable[tuple[Path, str]]] = _nothing
    bodies: Callable[[Any], Iterable[tuple[Path, BaseNode | Graph]]] = _nothing
    faults: Callable[[Any], Iterable[Fault]] = _nothing


def node_templates(node: BaseNode) -> Iterator[TemplateField]:
    """Every field of the node that is evaluated. Those of its inline bodies belong to their own nodes."""
    yield from _given(node, "input")
    yield from kind_of(node).templates(node)
    if node.gives("output"):
        yield TemplateField(("output",), node.output, extra_names=("output",))


def node_routes(node: BaseNode) -> Iterator[tuple[Path, str]]:
    yield from kind_of(node).routes(node)
    for field, route in (("next", node.next), ("on_failure", node.on_failure)):
        if isinstance(route, dict):
            yield from (((field, key), target) for key, target in route.items())
        elif route is not None:
            yield (field,), route


def node_outcomes(node: BaseNode) -> list[str]:
    """The outcomes that the node's result must choose from; none if it does not route by outcome."""
    return node.outcomes or (list(node.next) if isinstance(node.next, dict) else [])


def kind_of(node: BaseNode) -> Kind:
    return _KINDS[type(node)]


def _given(node: BaseNode, *fields: str) -> list[TemplateField]:
    return [TemplateField((field,), getattr(node, field)) for field in fields if node.gives(field)]


def _no_outcomes(node: BaseNode, reason: str) -> Iterator[Fault]:
    if node_outcomes(node):
        yield Fault(
            ("next" if isinstance(node.next, dict) else "outcomes",), f"cannot route by outcome: {reason}"
        )


def _script_faults(node: models.ScriptNode) -> Iterator[Fault]:
    words = [node.command] if isinstance(node.command, str) else node.command
    if not words[0].strip():
        yield Fault(("command",), "has an empty command.")
    if any("\0" in word for word in words):
        yield Fault(("command",), "has a NUL character in its command, which no program can be given.")
    if "\0" in (node.cwd or ""):
        yield Fault(("cwd",), 'has a NUL character in "cwd".')
    for name, value in node.env.items():
        if not name or "\0" in name or "=" in name:
            yield Fault(
                ("env", name),
                f'sets the variable {show(name)}, but a name cannot be empty or hold "=" or NUL.',
            )
        if "\0" in value:
            yield Fault(("env", name), f"has a NUL character in the variable {show(name)}.")
    if node.capture == "text":
        yield from _no_outcomes(node, 'with "capture: text" its result is text. Capture json or status.')
    if node.capture == "status" and set(node_outcomes(node)) - {"pass", "fail"}:
        yield from _no_outcomes(node, 'with "capture: status" the only outcomes are "pass" and "fail".')


def _condition_faults(node: models.ConditionNode) -> Iterator[Fault]:
    yield from _no_outcomes(
        node, 'a condition routes by its "cases", and "next" is the one node for when none holds.'
    )
    for at, case in enumerate(node.cases):
        given = (case.when is not None, case.path is not None, case.gives("equals"))
        if given not in ((True, False, False), (False, True, True)):
            yield Fault(("cases", at), 'has a case that needs either "when", or both "path" and "equals".')
        elif "{{" in (case.path or ""):
            yield Fault(
                ("cases", at, "path"),
                'has an expression in "path", which takes keys such as a.b.0. Use "when".',
            )


def _exit_faults(node: models.ExitNode) -> Iterator[Fault]:
    if node.next is not None:
        yield Fault(("next",), 'is an exit, which ends the run, so it cannot have "next".')


def _map_faults(node: models.MapNode) -> Iterator[Fault]:
    yield from _no_outcomes(node, "the result of a map is a list. Follow it with a condition.")
    items = node.items
    if node.gives("items") and not isinstance(items, list) and not (isinstance(items, str) and "{{" in items):
        yield Fault(
            ("items",),
            f'has {show(items)} as "items". Write a list, or an expression: "{{{{ input.files }}}}".',
        )


_KINDS: dict[type[BaseNode], Kind] = {
    models.AgentNode: Kind(templates=lambda node: _given(node, "prompt")),
    models.ScriptNode: Kind(
        templates=lambda node: [TemplateField(("env", name), value) for name, value in node.env.items()],
        faults=_script_faults,
    ),
    models.TaskNode: Kind(),
    models.TransformNode: Kind(),
    models.ConditionNode: Kind(
        templates=lambda node: [
            TemplateField(("cases", at, "when"), case.when, is_test=True)
            for at, case in enumerate(node.cases)
            if case.when is not None
        ],
        routes=lambda node: [(("cases", at, "next"), case.next) for at, case in enumerate(node.cases)],
        faults=_condition_faults,
    ),
    models.ExitNode: Kind(templates=lambda node: _given(node, "fail"), faults=_exit_faults),
    models.WorkflowNode: Kind(),
    models.MapNode: Kind(
        templates=lambda node: _given(node, "items"),
        bodies=lambda node: [(("each",), node.each)],
        faults=_map_faults,
    ),
}
