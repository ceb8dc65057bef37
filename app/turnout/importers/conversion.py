"""What the importers share: their result, how they refuse a file, and how they write a workflow."""

from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from turnout.definition.checks.stray_braces import stray_braces
from turnout.definition.loader import load_data
from turnout.definition.wording import Path, json_path, shorten
from turnout.errors import Invalid, Problem
from turnout.importers.yaml_writer import to_yaml
from turnout.values import Json

_Read = TypeVar("_Read", bound=BaseModel)


@dataclass(frozen=True)
class Conversion:
    """An importer's result. `workflows` has each name with its YAML, children first and the root last.

    `changes` has a sentence for each behaviour that could not be kept. `notes` need no consent.
    """

    workflows: list[tuple[str, str]]
    changes: list[str]
    notes: list[str]


def read_as(model: type[_Read], data: Json, what: str, at: Path = ()) -> _Read:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise refusal(what, [_problem(data, each, at) for each in error.errors()[:100]]) from None


def checked_yaml(workflow: dict[str, Json], what: str) -> str:
    """Check a converted workflow and write it, with `verbatim` on keys that only seem to hold expressions."""
    try:
        keys = dict.fromkeys(fault.path[0] for fault in stray_braces(load_data(workflow).definition))
    except Invalid as unsound:  # such as a node that nothing leads to
        raise refusal(what, unsound.problems) from None
    return to_yaml({"name": workflow["name"], "verbatim": list(keys)} | workflow if keys else workflow)


def refusal(what: str, problems: list[Problem]) -> Invalid:
    return Invalid("invalid_import", f"{what} cannot be imported.", problems[:100])


def _problem(data: Json, error: ErrorDetails, at: Path) -> Problem:
    """Convert pydantic's error to a problem, dropping the names of union members from its path."""
    tagged = None
    for step in error["loc"]:
        if isinstance(data, dict) and data is not tagged and step in (data.get("kind"), data.get("source")):
            tagged = data
        elif isinstance(data, dict | list):
            at, data = (*at, step), data.get(step) if isinstance(data, dict) else data[int(step)]
    is_model = error["type"] in ("model_type", "model_attributes_type")
    message = "Input should be an object" if is_model else shorten(error["msg"], 300)
    return Problem(f"{message}.", json_path(at))
