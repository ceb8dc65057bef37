"""A real run, written as a case."""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from turnout.definition.plan import SETTLING, Plan
from turnout.errors import Conflict, Invalid, Problem
from turnout.importers.yaml_writer import to_yaml
from turnout.testing.answers import CaseFailed
from turnout.testing.cases import bound
from turnout.testing.differences import ANY
from turnout.testing.formats import Script, in_code, read_cases
from turnout.testing.player import Play
from turnout.testing.transcripts import ExportedTree, transcribe
from turnout.values import Json

# A run's id, a time or a commit.
_VOLATILE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT\d\d:\d\d|[0-9a-f]{12}")


@dataclass(frozen=True)
class Saved:
    """With `problems`, the case does not pass."""

    text: str
    problems: list[Problem]


def read_export(export: bytes) -> ExportedTree:
    tree = msgspec.json.decode(export, type=ExportedTree)
    root = tree.runs[0]
    if root.status not in ("completed", "failed"):
        raise Conflict(
            "not_ended",
            f"Only a run that has completed or failed can be saved, and this one is {root.status}.",
        )
    if root.forked_from:
        raise Conflict(
            "forked", f"A fork has no steps from before it began. Save {root.forked_from} instead."
        )
    return tree


def as_case(tree: ExportedTree, plan: Plan, name: str, path: Path) -> Saved:
    """The case has the run's id and timing only if it does not pass without them."""
    saved = _tried(tree, plan, name, path, timed=False)
    return _tried(tree, plan, name, path, timed=True) if saved.problems else saved


def _tried(tree: ExportedTree, plan: Plan, name: str, path: Path, timed: bool) -> Saved:
    root = tree.runs[0]
    case: dict[str, Json] = {} if root.input is None else {"input": root.input}
    if timed:
        case |= {"run_id": root.id, "started_at": root.created_at.isoformat()}
    if retries := sum(event.type == "run.retried" and event.run_id == root.id for event in tree.events):
        case["retries"] = retries
    case["answers"] = transcribe(tree, plan.top, timed)
    expect = case["expect"] = {"path": [step.node for step in root.steps if step.node != SETTLING]}
    if root.error:
        expect["error"] = {"code": root.error.code, "node": root.error.node}
    else:
        expect["output"] = root.output

    try:
        if not root.error:
            script = Script.model_validate({key: value for key, value in case.items() if key != "expect"})
            expect["output"] = _loosened(root.output, Play(plan, script, (), in_code).to_the_end().output)
    except (CaseFailed, Invalid):
        pass  # The check below says it again, with lines.
    text = to_yaml({"workflow": plan.name, "cases": {name: case}})
    try:
        bound(path, read_cases(path, text), plan)[0].check()
    except (CaseFailed, Invalid) as failure:
        return Saved(text, failure.problems)
    return Saved(text, [])


def _loosened(real: Json, replayed: Json) -> Json:
    """What names a run, a time or a commit is not the same in any two runs."""
    if isinstance(real, dict) and isinstance(replayed, dict):
        return {key: _loosened(member, replayed.get(key, member)) for key, member in real.items()}
    if isinstance(real, list) and isinstance(replayed, list) and len(real) == len(replayed):
        return list(map(_loosened, real, replayed))
    return ANY if isinstance(real, str) and real != replayed and _VOLATILE.search(real) else real
