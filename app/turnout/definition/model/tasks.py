"""The generated workflow of one node that runs a task when it is started by itself."""

import re
from collections.abc import Mapping

from turnout.definition.loader import Loaded, load_data
from turnout.definition.model import job_keys
from turnout.definition.model.spec import NODE_ID, Schema
from turnout.errors import Invalid, Problem
from turnout.values import Json

# No workflow's name can hold a colon.
PREFIX = "task:"


def task_workflow(
    name: str,
    options: Mapping[str, Json],
    input_schema: Schema = True,
    description: str | None = None,
    place: str = "",
    identity: str | None = None,
) -> Loaded:
    """Build a task's workflow, whose title is the identity of its function.

    Raises `Invalid` for a name or options that a task node cannot have.
    """
    id = name if isinstance(name, str) and re.fullmatch(NODE_ID, name) and len(name) <= 100 else "task"
    node = {"kind": "task", "name": name, **options}
    keys = {field: node.pop(field) for field in job_keys.FIELDS if field in node}
    try:
        return load_data(
            {"name": "task", "description": description, "input_schema": input_schema, "nodes": {id: node}}
            | keys
            | ({"title": identity} if identity else {})
        )
    except Invalid as refusal:
        problems = [
            Problem(
                each.message.replace(f'node "{id}"', "the task").replace("the workflow", "the task"),
                re.sub(r"^\$\.(nodes(\.\w+|\[.*?\])\.?)?", "", each.path) or "options",
            )
            for each in refusal.problems
        ]
        message = f'Task "{name}" has options that cannot be used.'
        raise Invalid("invalid_task", f"{place}: {message}" if place else message, problems) from None
