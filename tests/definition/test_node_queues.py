"""A node in a queue that is not its own."""

from turnout.definition.model.tasks import task_workflow
from turnout.definition.plan import Plan


def test_a_node_is_copied_once_for_each_queue():
    plan = Plan(task_workflow("job", {}).definition, {}, workflow_id="job", version_id=1, version=1)
    [node] = plan.top.nodes.values()
    first, second = node.in_queue("a"), node.in_queue("b")
    assert node.in_queue("a") is first
    assert [each.work.lane.queue for each in (node, first, second)] == ["default", "a", "b"]
