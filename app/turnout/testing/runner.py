"""Running a workflow from Python, with answers given in place."""

import os
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from turnout.definition.loader import Loaded, load_data
from turnout.definition.offline_plans import link
from turnout.definition.plan import Plan
from turnout.errors import Invalid, Problem
from turnout.files import WorkflowFiles
from turnout.testing.answers import CaseFailed
from turnout.testing.formats import Script, in_code, refusal, shaped
from turnout.testing.player import Play, Result
from turnout.values import Json

Workflow = Mapping[str, Json] | str | os.PathLike[str]


def run(
    workflow: Workflow,
    input: Json = None,
    answers: Mapping[str, Json] | None = None,
    *,
    children: Iterable[Workflow] = (),
    run_id: str | None = None,
    started_at: str | None = None,
    retries: int = 0,
) -> Result:
    """Run a workflow, or the one at a path, to its end. `children` come before any that are beside a file.

    `answers` are as in a case. In place of one, a function is given each `Step` there and returns its answer.
    Raises `CaseFailed` if an answer is missing or unused, or breaks its contract.
    """
    given = {
        "input": input,
        "answers": dict(answers) if isinstance(answers, Mapping) else answers,
        "run_id": run_id,
        "started_at": started_at,
        "retries": retries,
    }
    problems: list[Problem] = []
    written = {key: value for key, value in given.items() if value is not None}
    script = shaped(Script, "the run", written, (), in_code, problems)
    if script is None:
        raise refusal("The run cannot start.", problems)
    play = Play(_plan(workflow, children), script, (), in_code)
    result = play.to_the_end()
    if problems := list(play.answers.unused()):
        if error := result.error:
            problems.insert(0, Problem(f"the run failed at {error.node}: {error.message}"))
        raise CaseFailed(problems)
    return result


def _plan(workflow: Workflow, children: Iterable[Workflow]) -> Plan:
    own, others = _loaded(workflow), [_loaded(child) for child in children]
    all_others = [loaded for other in others for loaded in other]
    every = [*own, *all_others, *(other[-1] for other in others), own[-1]]
    named = {loaded.definition.name: loaded for loaded in every}
    calls = {name: [child.partition("@")[0] for child in loaded.children] for name, loaded in named.items()}
    try:
        order = [named[name] for name in TopologicalSorter(calls).static_order() if name in named]
    except CycleError as error:
        circle = " -> ".join(reversed(error.args[1]))
        raise Invalid(
            "invalid_workflow", f"Workflows cannot call each other in a circle: {circle}."
        ) from None
    return link(order)[own[-1].definition.name]


def _loaded(workflow: Workflow) -> list[Loaded]:
    """Load a workflow, and return it last, after any children that are beside its file."""
    if isinstance(workflow, Mapping):
        return [load_data(dict(workflow), by_hand=True)]
    if not isinstance(workflow, str | os.PathLike):
        raise TypeError(
            f"A workflow is a path, a mapping or a build.Workflow, not {type(workflow).__name__}."
        )
    return [file.loaded for file in WorkflowFiles([Path(workflow)], any_version=True).files]
