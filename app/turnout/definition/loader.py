"""A workflow file, read and checked, with all of its problems reported at once."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from turnout import values
from turnout.definition.checks import workflow
from turnout.definition.checks.shapes import MOST_FAULTS, shape
from turnout.definition.checks.stray_braces import stray_braces
from turnout.definition.expressions.braces import is_evaluable
from turnout.definition.model.kinds import node_templates
from turnout.definition.model.spec import Definition, Model, WorkflowNode
from turnout.definition.reading.documents import Fault
from turnout.definition.reading.text import Source, read_data
from turnout.definition.wording import Path, json_path, shorten
from turnout.errors import Invalid, Problem, TurnoutError
from turnout.values import Json

__all__ = ["Loaded", "load", "load_data", "read_data"]


@dataclass(frozen=True)
class Loaded:
    """`data` is the workflow as written; `Definition.model_validate(data)` gives `definition` again."""

    definition: Definition
    data: Json
    _child_nodes: dict[str, Path]
    _source: Source | None

    @property
    def children(self) -> list[str]:
        """The distinct `workflow:` references, as written."""
        return list(self._child_nodes)

    def problem_at_child(self, reference: str, message: str) -> Problem:
        """A problem at the first node that has this reference."""
        return _problem(Fault((*self._child_nodes[reference], "workflow"), message), self._source)


def load(content: bytes | str, file: str | None = None, *, published: bool = False) -> Loaded:
    """The text of a version that has been `published` keeps whatever braces it has."""
    source = Source(content, file)
    if source.faults and source.data is None:
        raise _refusal(source.faults, source)
    return _load(source.data, source, by_hand=not published, published=published)


def load_data(data: Json, *, by_hand: bool = False) -> Loaded:
    """Only a workflow that was written `by_hand` is checked for stray braces: a docstring may have any."""
    try:
        plain = values.submitted(data, "the workflow").data
    except TurnoutError as error:
        raise _refusal([Fault((), error.message)], None) from None
    return _load(plain, None, by_hand=by_hand)


def _load(data: Json, source: Source | None, *, by_hand: bool, published: bool = False) -> Loaded:
    nodes = data.get("nodes") if isinstance(data, dict) else None
    if isinstance(nodes, dict) and (oversized := list(workflow.too_many_nodes(len(nodes)))):
        raise _refusal(oversized, source)
    shaped = shape(data)
    misread = source.faults if source else []
    known = {fault.path for fault in misread}
    faults = [*misread, *(_explained(fault) for fault in shaped.faults if fault.path not in known)]
    known |= {fault.path for fault in faults}
    if shaped.definition is not None:
        known |= _mere_text(shaped.definition) if published else set()
        faults += (
            f
            for f in islice(workflow.check(shaped.definition, shaped.patched), MOST_FAULTS + 1)
            if f.path not in known
        )
        if by_hand:
            known |= {fault.path for fault in faults}
            faults += (
                f for f in islice(stray_braces(shaped.definition), MOST_FAULTS + 1) if f.path not in known
            )
        faults += islice(_respelled(shaped.definition, data, (), source), MOST_FAULTS) if source else ()
    if faults or shaped.definition is None:
        raise _refusal(faults, source)
    children: dict[str, Path] = {}
    for placed in workflow.walk(shaped.definition):
        if isinstance(placed.node, WorkflowNode):
            children.setdefault(placed.node.workflow, placed.path)
    return Loaded(shaped.definition, data, children, source)


def _explained(fault: Fault) -> Fault:
    """For a field that takes a number, a duration or an id, and whose value the message quotes."""
    if '"{{' not in fault.message:
        return fault
    return Fault(fault.path, f"{fault.message} This field takes no expression, so write the value out.")


def _mere_text(definition: Definition) -> set[Path]:
    """The queues and folders whose braces are used as they are written."""
    return {
        (*placed.path, *field.path)
        for placed in workflow.walk(definition)
        for field in node_templates(placed.node)
        if field.may_be_text and not is_evaluable(field.source)
    }


def _respelled(taken: object, given: Json, path: Path, source: Source) -> Iterator[Fault]:
    """Numbers that were taken as text but would not read as written, such as 3.10 in a command."""
    if taken is given:
        return
    if isinstance(taken, Model) and isinstance(given, dict):
        taken = {key: getattr(taken, key) for key in taken.model_fields_set}
    if isinstance(taken, dict) and isinstance(given, dict):
        for key in taken.keys() & given.keys():
            yield from _respelled(taken[key], given[key], (*path, key), source)
    elif isinstance(taken, list) and isinstance(given, list):
        for at, pair in enumerate(zip(taken, given, strict=True)):
            yield from _respelled(*pair, (*path, at), source)
    elif isinstance(taken, str) and isinstance(given, int | float) and taken == json.dumps(given):
        written = source.document.mark(path).written or taken
        if written != taken:
            yield Fault(path, f"{shorten(written)} would be read as {taken}. Put it in quotes to keep it.")


def _problem(fault: Fault, source: Source | None) -> Problem:
    return source.problem(fault) if source else Problem(fault.message, json_path(fault.path))


def _refusal(faults: list[Fault], source: Source | None) -> Invalid:
    problems = sorted(
        (_problem(fault, source) for fault in dict.fromkeys(faults)), key=lambda each: each.line or 0
    )
    count = f"more than {MOST_FAULTS}" if len(problems) > MOST_FAULTS else len(problems)
    summary = f"The workflow has {count} problem{'' if count == 1 else 's'}."
    return Invalid("invalid_workflow", summary, problems[:MOST_FAULTS])
