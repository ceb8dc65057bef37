"""What can be wrong with a node of one kind. Paths start at the node, and messages follow its name."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from turnout.definition.checks.branches import branch_faults, downstream
from turnout.definition.checks.requests import request_faults
from turnout.definition.model import spec, teams
from turnout.definition.model.approvals import REMARKS
from turnout.definition.model.kinds import kind_of, node_outcomes
from turnout.definition.model.spec import BaseNode, Graph
from turnout.definition.reading.documents import Fault
from turnout.definition.scalars import instant, seconds
from turnout.definition.wording import shorten, show, suggest

# With a $ before it, it is another system's syntax, in a file that the script writes.
_SECRET = re.compile(r"(?<!\$)\{\{\s*secrets\.(\w+)")


def kind_faults(node: BaseNode) -> Iterable[Fault]:
    check = _CHECKS.get(type(node))
    return check(node) if check else ()


def _no_outcomes(node: BaseNode, reason: str) -> Iterator[Fault]:
    if node_outcomes(node):
        yield Fault(
            ("next" if isinstance(node.next, dict) else "outcomes",), f"cannot route by outcome: {reason}"
        )


def _script_faults(node: spec.ScriptNode) -> Iterator[Fault]:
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


def _condition_faults(node: spec.ConditionNode) -> Iterator[Fault]:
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


def _exit_faults(node: spec.ExitNode) -> Iterator[Fault]:
    if node.next is not None:
        yield Fault(("next",), 'is an exit, which ends the run, so it cannot have "next".')


def _map_faults(node: spec.MapNode) -> Iterator[Fault]:
    yield from _join_faults(node, len(node.items) if isinstance(node.items, list) else None, "items")
    items = node.items
    if node.gives("items") and not isinstance(items, list) and not (isinstance(items, str) and "{{" in items):
        yield Fault(
            ("items",),
            f'has {show(items)} as "items". Write a list, or an expression: "{{{{ input.files }}}}".',
        )


def _parallel_faults(node: spec.ParallelNode) -> Iterator[Fault]:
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
    if isinstance(body, spec.AgentNode):
        named = body.context.conversation
        return {named} if named and named != teams.OWN_CONVERSATION else set()
    inner = () if isinstance(body, spec.MapNode) else kind_of(body).bodies(body)
    return set().union(*(_conversations(each) for _, each in inner))


def _team_faults(node: spec.TeamNode) -> Iterator[Fault]:
    yield from teams.team_faults(node)
    if (outcomes := node_outcomes(node)) and set(outcomes) != set(teams.OUTCOMES):
        yield from _no_outcomes(node, 'the outcomes of a team are both "quiet" and "turn_limit".')
    spoken = [name for member in node.members for name in _conversations(teams.turn_node(node, member))]
    if len(set(spoken)) < len(spoken):
        yield Fault(("members",), "has two members in one conversation, though their turns may run at once.")


def _join_faults(node: spec.FanOutNode, count: int | None, children: str) -> Iterator[Fault]:
    if isinstance(node.join, spec.Quorum):
        if count is not None and node.join.quorum > count:
            yield Fault(
                ("join", "quorum"),
                f"needs a quorum of {node.join.quorum}, more than its number of {children}, {count}.",
            )
        if node_outcomes(node) and set(node_outcomes(node)) - {"met", "not_met"}:
            yield from _no_outcomes(node, 'the outcomes of a quorum are "met" and "not_met".')
    elif isinstance(node.join, spec.Best):
        if "{{" not in node.join.best:
            yield Fault(("join", "best"), 'needs an expression as "best", such as "{{ output.score }}".')
    else:
        yield from _no_outcomes(
            node, f"its result holds that of all its {children}. Follow it with a condition."
        )


def _wait_faults(node: spec.WaitNode) -> Iterator[Fault]:
    if [node.duration, node.until, node.signal].count(None) != 2:
        yield Fault((), 'needs exactly one of "duration", "until" and "signal".')
    for field, read in (("duration", seconds), ("until", instant)):
        written = getattr(node, field)
        try:
            if written is not None and "{" not in str(written):
                read(written)
        except ValueError as error:
            yield Fault((field,), f'has a problem in "{field}": {error}.')


def _human_faults(node: spec.HumanNode) -> Iterator[Fault]:
    form = node.output_schema if isinstance(node.output_schema, dict) else {}
    if "object" not in str(form.get("type", "object")):
        yield Fault(
            ("output_schema", "type"), 'takes a form as its answer, so "output_schema" must be an object.'
        )
    if isinstance(fields := form.get("properties"), dict) and "answers" in fields:
        yield Fault(
            ("output_schema", "properties", "answers"), 'cannot ask for "answers", which Turnout fills in.'
        )
    for at, name in enumerate(node.personal):
        if name == "outcome" and node_outcomes(node):
            yield Fault(("personal", at), 'cannot have "outcome" as personal: approvals must agree on it.')
        elif isinstance(fields, dict) and name not in fields and name not in REMARKS:
            advice = suggest(name, fields, "Its fields are")
            yield Fault(("personal", at), f"has {show(name)} as personal, which its form lacks.{advice}")


_CHECKS: dict[type[BaseNode], Callable[[Any], Iterable[Fault]]] = {
    spec.ScriptNode: _script_faults,
    spec.HumanNode: _human_faults,
    spec.TeamNode: _team_faults,
    spec.HttpNode: request_faults,
    spec.WaitNode: _wait_faults,
    spec.ParallelNode: _parallel_faults,
    spec.ConditionNode: _condition_faults,
    spec.ExitNode: _exit_faults,
    spec.MapNode: _map_faults,
}
