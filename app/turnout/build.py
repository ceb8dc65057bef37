"""Workflows written in Python, from the models that files are read into.

A part takes the keys that it has in a file, and is checked when a `Workflow` is made of it.
"""

import sys
from collections.abc import Iterator, Mapping
from datetime import timedelta
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from msgspec.structs import replace

from turnout import limits as stated
from turnout.definition.checks.shapes import field_name
from turnout.definition.loader import load_data
from turnout.definition.model import spec
from turnout.definition.wording import Path, json_path
from turnout.errors import Invalid, Problem
from turnout.importers.yaml_writer import to_yaml
from turnout.values import Json

Node = spec.BaseNode
_Site = tuple[str, int]
_Step = TypeVar("_Step", bound=Node | Mapping[str, Json])
_AnyModel = TypeVar("_AnyModel", bound=spec.Model)


class _Part(spec.Model):
    """A model that skips validation, so that `Workflow` can report all problems at once, as for a file."""

    __slots__ = ("_site",)

    if not TYPE_CHECKING:

        def __init__(self, **given):
            kind = type(self).model_fields.get("kind")
            written = {"kind": kind.default, **given} if kind and isinstance(self, Node) else given
            state = self.model_construct().__getstate__()
            # The keys keep the order in which they were written.
            state["__dict__"] = written | state["__dict__"] | written
            self.__setstate__(state | {"__pydantic_fields_set__": set(written)})
            object.__setattr__(self, "_site", _caller())

    def but(self, **changes: Any) -> Self:
        """Return a copy with some keys changed."""
        return _changed(self, changes)


class Agent(_Part, spec.AgentNode):
    kind: Literal["agent"] = "agent"


class Human(_Part, spec.HumanNode):
    kind: Literal["human"] = "human"


class Script(_Part, spec.ScriptNode):
    kind: Literal["script"] = "script"


class Task(_Part, spec.TaskNode):
    kind: Literal["task"] = "task"


class Http(_Part, spec.HttpNode):
    kind: Literal["http"] = "http"


class Cell(_Part, spec.CellNode):
    kind: Literal["cell"] = "cell"


class Transform(_Part, spec.TransformNode):
    kind: Literal["transform"] = "transform"


class Condition(_Part, spec.ConditionNode):
    kind: Literal["condition"] = "condition"


class Wait(_Part, spec.WaitNode):
    kind: Literal["wait"] = "wait"


class Child(_Part, spec.WorkflowNode):
    kind: Literal["workflow"] = "workflow"


class Map(_Part, spec.MapNode):
    kind: Literal["map"] = "map"


class Parallel(_Part, spec.ParallelNode):
    kind: Literal["parallel"] = "parallel"


class Team(_Part, spec.TeamNode):
    kind: Literal["team"] = "team"


class Exit(_Part, spec.ExitNode):
    kind: Literal["exit"] = "exit"


class Graph(_Part, spec.InlineGraph):
    """A map's `each`, or a branch, of several nodes."""


class Case(_Part, spec.Case):
    pass


class Member(_Part, spec.Member):
    pass


class Context(_Part, spec.AgentContext):
    pass


class Retry(_Part, spec.Retry):
    pass


class Throttle(_Part, spec.Throttle):
    pass


class Quorum(_Part, spec.Quorum):
    pass


class Best(_Part, spec.Best):
    pass


class SendsBack(_Part, spec.SendsBack):
    pass


class Progress(_Part, spec.Novelty):
    pass


class Limits(_Part, spec.Limits):
    pass


class Workspace(_Part, spec.Workspace):
    pass


class Workflow(Mapping[str, Json]):
    """A checked workflow, as the data that its file would hold. Raises `Invalid` with every problem."""

    def __init__(
        self,
        name: str,
        nodes: Mapping[str, Node | Mapping[str, Json]],
        *,
        title: str | None = None,
        description: str | None = None,
        input_schema: spec.Schema | None = None,
        output_schema: spec.Schema | None = None,
        limits: spec.Limits | Mapping[str, Json] | None = None,
        workspace: spec.Workspace | Mapping[str, Json] | Literal["parent"] | None = None,
        unique: str | None = None,
        debounce: Mapping[str, Json] | None = None,
        ordered_by: str | None = None,
        start: str | None = None,
        verbatim: list[str] | None = None,
    ) -> None:
        given = {
            "name": name,
            "title": title,
            "description": description,
            "input_schema": input_schema,
            "output_schema": output_schema,
            "limits": limits,
            "workspace": workspace,
            "unique": unique,
            "debounce": debounce,
            "ordered_by": ordered_by,
            "start": start,
            "verbatim": verbatim,
            "nodes": nodes,
        }
        sites = {"$": _caller()}
        try:
            data = _plain({key: value for key, value in given.items() if value is not None}, (), sites)
            self._data: dict[str, Json] = load_data(data, by_hand=True).data
        except Invalid as refusal:
            problems = [_at_its_site(problem, sites) for problem in refusal.problems]
            raise Invalid(refusal.code, refusal.message, problems) from None
        self.name = name

    def to_yaml(self) -> str:
        return to_yaml(self._data)

    def __getitem__(self, key: str) -> Json:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)


def chain(nodes: Mapping[str, _Step]) -> dict[str, _Step]:
    """Link each node to the one after it, unless it is an exit or has a `next` of its own."""
    if not isinstance(nodes, Mapping):
        raise TypeError('chain takes the nodes by id, as in {"write": Agent(...), "check": Script(...)}.')
    linked: dict[str, Any] = dict(nodes)
    for id, successor in pairwise(nodes):
        node = linked[id]
        keys = node if isinstance(node, Mapping) else _written(node) if isinstance(node, Node) else None
        if keys is not None and "next" not in keys and keys.get("kind") != "exit":
            next = {"next": successor}
            linked[id] = _changed(node, next) if isinstance(node, Node) else {**keys, **next}
    return linked


def _changed(model: _AnyModel, changes: dict[str, Any]) -> _AnyModel:
    copy = type(model)(**_written(model) | changes)
    if site := getattr(model, "_site", None):
        object.__setattr__(copy, "_site", site)
    return copy


def _written(model: spec.Model) -> dict[str, Any]:
    return {key: value for key, value in vars(model).items() if model.gives(key)}


def _plain(value: object, path: Path, sites: dict[str, _Site]) -> Json:
    if len(path) > stated.JSON_DEPTH:
        raise Invalid(
            "invalid_workflow", f"The workflow holds itself, or is over {stated.JSON_DEPTH} levels deep."
        )
    if isinstance(value, spec.Model):
        if site := getattr(value, "_site", None):
            sites[json_path(path)] = site
        value = _written(value)
    if isinstance(value, Mapping):
        return {key: _plain(member, (*path, key), sites) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member, (*path, at), sites) for at, member in enumerate(value)]
    if callable(value):
        advice = "Call it" if isinstance(value, type) and issubclass(value, _Part) else "Give JSON data"
        name = getattr(value, "__name__", "a function")
        problem = Problem(f"{field_name(path)} is {name} itself, not a value. {advice}.", json_path(path))
        raise Invalid("invalid_workflow", "The workflow has 1 problem.", [problem])
    return value.total_seconds() if isinstance(value, timedelta) else value


def _caller() -> _Site:
    frame = sys._getframe()
    while frame.f_code.co_filename == __file__ and frame.f_back:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _at_its_site(problem: Problem, sites: dict[str, _Site]) -> Problem:
    """Locate a problem at the line of Python that made the innermost part which holds it."""
    holders = (path for path in sites if f"{problem.path}.".startswith((f"{path}.", f"{path}[")))
    file, line = sites[max(holders, key=len)]
    return replace(problem, file=file, line=line)
