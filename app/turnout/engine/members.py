"""The queues of a step's members, who may read and post before any of them has had a turn."""

from turnout.definition.model.spec import TeamNode
from turnout.definition.plan import PlannedNode
from turnout.engine.core.cursor import Fan


def member_queues(node: PlannedNode, fan: Fan) -> list[str]:
    """None unless the step is a team's. A queue that an expression names counts once it is evaluated."""
    if not isinstance(node.model, TeamNode):
        return []
    return [
        fan.branches[name].queue or member.queue
        for name, member in node.model.members.items()
        if fan.branches[name].queue or f"members.{name}.queue" not in node.templates
    ]
