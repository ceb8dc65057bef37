"""The models of a ctlrm template, and its checks."""

from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from turnout.definition.wording import Path, json_path, show, suggest
from turnout.errors import Problem
from turnout.importers.conversion import read_as, refusal
from turnout.values import Json

ENDINGS = ("terminal:completed", "terminal:rejected", "terminal:failed")
RETURN = "terminal:return"

Name = Annotated[str, Field(min_length=1, max_length=64)]
Instructions = Annotated[str, Field(max_length=16_384)]
Executions = Annotated[int, Field(ge=1, le=1000)]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Profile(BaseModel):
    """How ctlrm starts an agent. Turnout's profiles live with the worker, so this is only reported."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    provider: Literal["claude", "codex", "command"]
    executable: str = ""
    arguments: list[str] = []
    input_mode: Literal["manual", "unattended", "native"] = "manual"


class Role(Model):
    kind: Literal["agent", "human"]
    profile: Name | None = None
    instructions: Instructions = ""


class Task(Model):
    role: Name
    instructions: Instructions = ""
    transitions: Annotated[dict[Name, str], Field(min_length=1, max_length=32)]
    verify_input: bool
    verified_outcomes: Annotated[list[Name], Field(max_length=32)] = []
    max_executions: Executions | None = None
    fresh_session: bool = False
    requires_pr: Annotated[list[Name], Field(max_length=32)] = []
    optional: bool = False
    specialist_tasks: Annotated[list[Name], Field(max_length=8)] = []
    specialist_above_lines: Annotated[dict[Name, Annotated[int, Field(ge=0)]], Field(max_length=8)] = {}


class Limits(Model):
    max_task_executions: Executions = 12
    max_specialist_executions: Annotated[int, Field(ge=0, le=32)] = 3


class Template(Model):
    schema_version: Literal[1] = 1
    name: Name
    entry: Name
    limits: Limits = Field(default_factory=Limits)
    profiles: dict[Name, Profile]
    roles: Annotated[dict[Name, Role], Field(min_length=1, max_length=32)]
    tasks: Annotated[dict[Name, Task], Field(min_length=1, max_length=128)]


def is_ctlrm(data: Json) -> bool:
    if not isinstance(data, dict) or "nodes" in data:
        return False
    return "tasks" in data and ("roles" in data or "entry" in data)


def read_template(data: Json) -> Template:
    template = read_as(Template, data, "The template")
    if problems := [Problem(message, json_path(path)) for path, message in _faults(template)]:
        raise refusal("The template", problems)
    return template


def _faults(template: Template) -> Iterator[tuple[Path, str]]:
    ordinary = [name for name, task in template.tasks.items() if not task.optional]
    specialists = [name for name, task in template.tasks.items() if task.optional]
    yield from _among(("entry",), [template.entry], ordinary, "a task that can come first")
    for name, role in template.roles.items():
        if (role.kind == "agent") != (role.profile is not None):
            yield ("roles", name), "An agent's role needs a profile, and a person's has none."
        elif role.profile is not None:
            yield from _among(("roles", name, "profile"), [role.profile], template.profiles, "a profile")
    for name, task in template.tasks.items():
        at, outcomes = ("tasks", name), task.transitions
        yield from _among((*at, "role"), [task.role], template.roles, "a role")
        yield from _among((*at, "verified_outcomes"), task.verified_outcomes, outcomes, "an outcome")
        yield from _among((*at, "requires_pr"), task.requires_pr, outcomes, "an outcome")
        yield from _among((*at, "specialist_tasks"), task.specialist_tasks, specialists, "an optional task")
        automatic, own = task.specialist_above_lines, task.specialist_tasks
        yield from _among((*at, "specialist_above_lines"), automatic, own, "one of its specialists")
        for outcome, target in task.transitions.items():
            path = (*at, "transitions", outcome)
            if task.optional and outcome == "approved":
                yield from _among(path, [target], [RETURN], RETURN)
            else:
                yield from _among(path, [target], [*ordinary, *ENDINGS], "an ordinary task or an ending")
        if task.optional and (task.specialist_tasks or set(outcomes) != {"approved", "changes_requested"}):
            yield at, 'A specialist has the outcomes "approved" and "changes_requested", and no specialists.'
        if task.specialist_tasks and "approved" not in outcomes:
            yield at, 'A task with specialists needs the outcome "approved".'


def _among(
    path: Path, names: Iterable[str], allowed: Collection[str], what: str
) -> Iterator[tuple[Path, str]]:
    for name in names:
        if name not in allowed:
            yield path, f"{show(name)} is not {what}.{suggest(name, allowed)}"
