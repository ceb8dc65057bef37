"""A `task` node takes the options of its task's `@task`, as they are when its workflow is published."""

from copy import deepcopy
from functools import reduce
from operator import getitem

from turnout.definition.checks.workflow import walk
from turnout.definition.model.spec import Definition, TaskNode
from turnout.definition.wording import Path
from turnout.values import Json

TaskOptions = dict[str, dict[str, Json]]  # by the task's name


def task_nodes(definition: Definition) -> list[tuple[Path, TaskNode]]:
    return [(placed.path, placed.node) for placed in walk(definition) if isinstance(placed.node, TaskNode)]


def options_taken(definition: Definition, offered: TaskOptions) -> TaskOptions:
    """Return those of the tasks' options that some node does not set for itself."""
    taken: TaskOptions = {}
    for _, node in task_nodes(definition):
        if unset := {name: one for name, one in offered.get(node.name, {}).items() if not node.gives(name)}:
            taken.setdefault(node.name, {}).update(unset)
    return taken


def with_task_options(data: Json, options: TaskOptions) -> Json:
    """Return a valid workflow's data, with these options on each task node that does not set them."""
    if not options:
        return data
    data = deepcopy(data)
    for path, node in task_nodes(Definition.model_validate(data)):
        written: Json = reduce(getitem, path, data)
        written.update(options.get(node.name, {}) | written)
    return data
