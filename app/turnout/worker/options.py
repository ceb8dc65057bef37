"""Telling the owner when a workflow's node runs a task without the options of its decorator."""

import logging

from turnout.definition.model.tasks import PREFIX
from turnout.definition.plan import PlannedNode
from turnout.tasks import Task

log = logging.getLogger(__name__)


class UnusedOptions:
    def __init__(self) -> None:
        self._compared: set[tuple[int, str, str]] = set()

    def warn(self, task: Task, node: PlannedNode) -> None:
        """Once for each node of a version. A node that sets a field, to any value, has made its choice."""
        plan = node.graph.plan
        place = (plan.version_id, node.graph.path, node.id)
        if plan.name.startswith(PREFIX) or place in self._compared:
            return
        self._compared.add(place)
        if unused := [option for option in task.options if not node.model.gives(option)]:
            log.warning(
                'Node "%s" of %s@%d runs the task "%s" without its @task options: %s. '
                "They apply only when the task is started by itself, so set them on the node.",
                node.id,
                plan.name,
                plan.version,
                task.name,
                ", ".join(unused),
            )
