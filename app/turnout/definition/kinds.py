"""What is particular to each kind of node, as far as reading and checking a workflow goes."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from turnout.definition import models, teams
from turnout.definition.branches import branch_faults, downstream
from turnout.definition.documents import Fault
from turnout.definition.durations import seconds
from turnout.definition.expressions import ExpressionError, is_single_expression
from turnout.definition.models import BaseNode, Graph
from turnout.definition.requests import request_faults
from turnout.definition.times import instant
from turnout.definition.wording import Path, shorten, show
from turnout.values import Json

MODELS: dict[str, type[BaseNode]] = {
    get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(get_args(models.Node)[0])
}
# With a $ before it, it is another system's syntax, in a file that the script writes.
_SECRET = re.compile(r"(?<!\$)\{\{\s*secrets\.(\w+)")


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
    if isinstance(node, models.WorkNode) and node.throttle:
        yield TemplateField(("throttle", "key"), node.throttle.key)
    if node.progress is not None:
        yield TemplateField(("progress", "value"), node.progress.value)
    yield from kind_of(node).templates(node)
    if node.pull_request is not None:
        yield TemplateField(("pull_request",), node.pull_request, extra_names=("output",))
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


def approving_outcome(node: BaseNode) -> str | None:
    """The outcome that satisfies a node that `requires` this one. With none, any result does."""
    if isinstance(node, models.FanNode) and isinstance(node.join, models.Quorum):
        return "met"
    if isinstance(node, models.ScriptNode) and node.capture == "status":
        return "pass"
    return next(iter(node_outcomes(node)), None)


def names_in(field: str | list[str]) -> list[str]:
    """A field that takes one name, or several."""
    return [field] if isinstance(field, str) else field


def kind_of(node: BaseNode) -> Kind:
    return _KINDS[type(node)]


def _given(node: BaseNode, *fields: str) -> list[TemplateField]:
    """Only `input` and `body` can mean null by it; elsewhere an empty field is one that is not there."""
    written = [(field, getattr(node, field)) for field in fields if node.gives(field)]
    return [
        TemplateField((field,), value)
        for field, value in written
        if value is not None or field in ("input", "body")
    ]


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
    if secret := _SECRET.search(" ".join(words)):
        name = shorten(secret[1])
        yield Fault(
            ("command",),
            "has a secret in its command, which is never templated. "
            f'Write env: {{{name}: "{{{{ secrets.{name} }}}}"}}, and read ${name}.',
        )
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
    yield from _join_faults(node, len(node.items) if isinstance(node.items, list) else None, "items")
    items = node.items
    if node.gives("items") and not isinstance(items, list) and not (isinstance(items, str) and "{{" in items):
        yield Fault(
            ("items",),
            f'has {show(items)} as "items". Write a list, or an expression: "{{{{ input.files }}}}".',
        )


def _parallel_faults(node: models.ParallelNode) -> Iterator[Fault]:
    yield from _join_faults(node, len(node.branches), "branches")
    yield from branch_faults(node)
    speakers: dict[str, list[str]] = {}
    for name, branch in node.branches.items():
        for conversation in _conversations(branch):
            for other in speakers.setdefault(conversation, []):
                if name not in downstream(node.branches, other) and other not in downstream(
                    node.branches, name
                ):
                    yield Fault(
                        ("branches", name),
                        f"has the conversation {show(conversation)} in the branches {show(other)} and "
                        f"{show(name)}, which may run at once. Name them apart, or let one need the other.",
                    )
                    return
            speakers[conversation].append(name)


def _conversations(body: BaseNode | Graph) -> set[str]:
    """Those of a map's items are their own."""
    if isinstance(body, Graph):
        return set().union(*map(_conversations, body.nodes.values()))
    if isinstance(body, models.AgentNode):
        named = body.context.conversation
        return {named} if named and named != teams.OWN_CONVERSATION else set()
    inner = () if isinstance(body, models.MapNode) else kind_of(body).bodies(body)
    return set().union(*(_conversations(each) for _, each in inner))


def _team_faults(node: models.TeamNode) -> Iterator[Fault]:
    yield from teams.team_faults(node)
    if (outcomes := node_outcomes(node)) and set(outcomes) != set(teams.OUTCOMES):
        yield from _no_outcomes(node, 'the outcomes of a team are both "quiet" and "turn_limit".')
    spoken = [name for member in node.members for name in _conversations(teams.turn_node(node, member))]
    if len(set(spoken)) < len(spoken):
        yield Fault(("members",), "has two members in one conversation, though their turns may run at once.")


def _join_faults(node: models.FanNode, count: int | None, children: str) -> Iterator[Fault]:
    if isinstance(node.join, models.Quorum):
        if count is not None and node.join.quorum > count:
            yield Fault(
                ("join", "quorum"),
                f"needs a quorum of {node.join.quorum}, more than its number of {children}, {count}.",
            )
        if node_outcomes(node) and set(node_outcomes(node)) - {"met", "not_met"}:
            yield from _no_outcomes(node, 'the outcomes of a quorum are "met" and "not_met".')
    elif isinstance(node.join, models.Best):
        if "{{" not in node.join.best:
            yield Fault(("join", "best"), 'needs an expression as "best", such as "{{ output.score }}".')
    else:
        yield from _no_outcomes(
            node, f"its result holds that of all its {children}. Follow it with a condition."
        )


def _join_templates(node: models.FanNode) -> Iterator[TemplateField]:
    if isinstance(node.join, models.Quorum) and node.join.when is not None:
        yield TemplateField(("join", "when"), node.join.when, ("output",), is_test=True)
    if isinstance(node.join, models.Best):
        yield TemplateField(("join", "best"), node.join.best, ("output",))


def _branch_templates(node: models.ParallelNode) -> Iterator[TemplateField]:
    for name, branch in node.branches.items():
        if branch.when is not None:
            yield TemplateField(("branches", name, "when"), branch.when, ("parent",), is_test=True)
        if branch.sends_back is not None:
            path = ("branches", name, "sends_back", "when")
            yield TemplateField(path, branch.sends_back.when, ("parent", "output"), is_test=True)


def _wait_faults(node: models.WaitNode) -> Iterator[Fault]:
    if [node.duration, node.until, node.signal].count(None) != 2:
        yield Fault((), 'needs exactly one of "duration", "until" and "signal".')
    for field, read in (("duration", seconds), ("until", instant)):
        written = getattr(node, field)
        try:
            if written is not None and "{" not in str(written):
                read(written)
        except ValueError as error:
            yield Fault((field,), f'has a problem in "{field}": {error}.')


def _is_evaluated(code: str) -> bool:
    """Python has braces of its own, so a cell's code is evaluated only if it is nothing but an expression."""
    try:
        return is_single_expression(code)
    except ExpressionError:
        return code.strip().startswith("{{") and code.strip().endswith("}}")


def _human_faults(node: models.HumanNode) -> Iterator[Fault]:
    form = node.output_schema if isinstance(node.output_schema, dict) else {}
    if "object" not in str(form.get("type", "object")):
        yield Fault(
            ("output_schema", "type"), 'takes a form as its answer, so "output_schema" must be an object.'
        )
    if isinstance(fields := form.get("properties"), dict) and "answers" in fields:
        yield Fault(
            ("output_schema", "properties", "answers"), 'cannot ask for "answers", which Turnout fills in.'
        )


def _http_templates(node: models.HttpNode) -> Iterator[TemplateField]:
    for field in _given(node, "url", "query", "body"):
        yield field._replace(extra_names=("secrets",))
    for name, value in node.headers.items():
        yield TemplateField(("headers", name), value, ("secrets",))


_KINDS: dict[type[BaseNode], Kind] = {
    models.AgentNode: Kind(templates=lambda node: _given(node, "prompt")),
    models.ScriptNode: Kind(
        templates=lambda node: [
            TemplateField(("env", name), value, ("secrets",)) for name, value in node.env.items()
        ],
        faults=_script_faults,
    ),
    models.HumanNode: Kind(templates=lambda node: _given(node, "prompt"), faults=_human_faults),
    models.TaskNode: Kind(),
    models.CellNode: Kind(templates=lambda node: _given(node, "code") if _is_evaluated(node.code) else []),
    models.WorkspaceNode: Kind(),
    models.TeamNode: Kind(
        templates=lambda node: [
            TemplateField(("members", name, "brief"), member.brief) for name, member in node.members.items()
        ],
        bodies=lambda node: [(("members", name), teams.turn_node(node, name)) for name in node.members],
        faults=_team_faults,
    ),
    models.HttpNode: Kind(templates=_http_templates, faults=request_faults),
    models.WaitNode: Kind(templates=lambda node: _given(node, "duration", "until"), faults=_wait_faults),
    models.ParallelNode: Kind(
        templates=lambda node: [*_branch_templates(node), *_join_templates(node)],
        bodies=lambda node: [(("branches", name), body) for name, body in node.branches.items()],
        faults=_parallel_faults,
    ),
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
        templates=lambda node: [*_given(node, "items"), *_join_templates(node)],
        bodies=lambda node: [(("each",), node.each)],
        faults=_map_faults,
    ),
}
