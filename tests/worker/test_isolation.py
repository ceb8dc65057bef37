"""What one step leaves behind in a worker, the next does not find."""

from pathlib import Path


def test_a_context_variable_does_not_reach_the_next_step_in_its_slot(cluster):
    cluster.serve("--import", Path(__file__).with_name("context_tasks.py"), "--concurrency", 1, worker=True)
    client, node = cluster.client(), {"kind": "task", "name": "swap_tenant"}
    client.publish({"name": "twice", "nodes": {"one": {**node, "next": "two"}, "two": node}})
    assert client.result(client.start("twice", {}).id, timeout=60) is None
