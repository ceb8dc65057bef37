"""What an agent reads in order to write a workflow."""

from collections.abc import Callable
from importlib.resources import files
from typing import NamedTuple

from turnout import values
from turnout.definition.model.editor_schema import workflow_schema


class Resource(NamedTuple):
    name: str
    description: str
    mime_type: str
    read: Callable[[], str]


def guide() -> str:
    return files("turnout.mcp").joinpath("guide.md").read_text(encoding="utf-8")


RESOURCES = {
    "turnout://guide": Resource("guide", "How to write a workflow, with an example.", "text/markdown", guide),
    "turnout://schema": Resource(
        "schema",
        "The workflow format's JSON Schema.",
        "application/json",
        lambda: values.dumps(workflow_schema()),
    ),
}
