"""A schema's faults, as the problems that a user would be shown."""

from turnout.definition.contracts import schema_faults
from turnout.definition.wording import json_path
from turnout.errors import Problem
from turnout.values import Json


def check_schema(schema: Json) -> list[Problem]:
    return [Problem(message, json_path(path)) for path, message in schema_faults(schema)]
