"""A job's output as the value that its task returned."""

from functools import cache

from pydantic import ValidationError

from turnout import values
from turnout.jobs.annotations import Annotation, misfit, problems_of
from turnout.tasks import Task
from turnout.values import Json


def typed_result(task: Task, output: Json) -> object:
    """Raises `Invalid` if the output does not fit the return annotation that this process knows."""
    adapter = _returned(task).adapter
    try:
        return output if adapter is None else adapter.validate_json(values.dumps(output))
    except ValidationError as error:
        raise misfit(f'The result of task "{task.name}"', problems_of(error, output)) from None


@cache
def _returned(task: Task) -> Annotation:
    return Annotation(task.signature.returns, task.function, f'The return annotation of task "{task.name}"')
