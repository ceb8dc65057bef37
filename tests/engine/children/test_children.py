"""`workflow` and `map` nodes."""

import pytest

from tests.support.memory import cancel, failure, result, retry
from turnout import limits
from turnout.engine.kinds.map import ChildrenOf, Items
from turnout.errors import Conflict

TASK = {"kind": "task", "name": "job"}


def map_of(each, **fields):
    return {"kind": "map", "each": each, **fields}


def statuses(memory, run):
    return [child.status for child in memory.children(run)]


def finish_all(memory):
    """Each task gives its input back."""
    while held := memory.claim_all():
        memory.commit([result(one, memory.input(one)) for one in held])


def test_a_workflow_node_gives_its_childs_output_and_can_route_by_it(memory):
    memory.publish({"a": {**TASK, "input": {"outcome": "{{ run.input }}"}}}, "child")
    call = {"kind": "workflow", "workflow": "child", "input": "ok", "next": {"ok": "end"}}
    memory.publish({"call": call, "end": {"kind": "exit"}})
    run = memory.start("outer")
    finish_all(memory)
    assert memory.output(run) == {"outcome": "ok"}


def test_a_child_checks_its_own_input(memory):
    memory.publish({"a": TASK}, "child", input_schema={"type": "string"})
    memory.publish({"call": {"kind": "workflow", "workflow": "child"}})
    error = memory.error(memory.start(1))
    assert (error.code, error.details["error"]["code"]) == ("child_failed", "contract")


def test_a_child_has_its_own_step_limit(memory):
    memory.publish({"a": {"kind": "transform", "next": "b"}, "b": {"kind": "exit"}}, "child")
    memory.publish({"m": map_of({"kind": "workflow", "workflow": "child"})}, limits={"steps": 1})
    run = memory.start([1, 2])
    assert memory.output(run) == [1, 2]
    assert [child.graph.plan.name for child in memory.children(run)] == ["child", "child"]


def test_children_nest_only_to_the_limit(memory):
    memory.publish({"a": {"kind": "exit"}}, "level-0")
    for level in range(limits.CHILD_LEVELS + 1):
        memory.publish({"a": {"kind": "workflow", "workflow": f"level-{level}"}}, f"level-{level + 1}")
    assert memory.output(memory.start(1, "level-32")) == 1
    assert "limit of 32 levels" in memory.error(memory.start(1, "level-33")).message


def test_a_map_keeps_to_its_concurrency_and_gives_outputs_in_input_order(memory):
    memory.publish({"m": map_of(TASK, concurrency=3)})
    run = memory.start(list("abcdefg"))
    first, *others = memory.claim_all()
    assert len(others) == 2
    while others:
        held = others.pop()
        memory.do(result(held, memory.input(held).upper()))
        others += memory.claim_all()
        assert len(others) <= 2
    memory.do(result(first, "A"))
    assert memory.output(run) == list("ABCDEFG")


def test_a_childs_end_reads_one_item_and_only_the_join_reads_the_children(memory):
    memory.publish({"m": map_of(TASK, concurrency=1)})
    memory.start(list(range(20)))
    finish_all(memory)
    assert [need.count for need in memory.asked if isinstance(need, Items)] == [1] * 19
    assert sum(isinstance(need, ChildrenOf) for need in memory.asked) == 1


@pytest.mark.parametrize("join", ["all", "collect"])
def test_a_map_of_nothing_gives_an_empty_list(memory, join):
    memory.publish({"m": map_of(TASK, join=join)})
    assert memory.output(memory.start([])) == []


@pytest.mark.parametrize(
    ("items", "code"), [({"a": 1}, "expression"), ([0] * (limits.MAP_ITEMS + 1), "limit_exceeded")]
)
def test_items_must_be_a_list_within_the_limit(memory, items, code):
    memory.publish({"m": map_of(TASK)})
    assert memory.error(memory.start(items)).code == code


def test_a_join_past_a_limit_fails_its_step(memory, monkeypatch):
    memory.publish({"m": map_of(TASK)})
    run, deep = memory.start([1]), None
    for _ in range(limits.JSON_DEPTH):
        deep = [deep]
    memory.do(result(memory.claim(), deep))
    assert memory.error(run).code == "limit_exceeded"

    monkeypatch.setattr(limits, "BUILT_VALUE_BYTES", 100)
    run = memory.start([1, 2, 3])
    memory.commit([result(held, "x" * 60) for held in (memory.claim(), memory.claim())])
    assert memory.error(run).code == "limit_exceeded"
    assert statuses(memory, run) == ["completed", "completed", "cancelled"]


def test_an_inline_body_sees_the_scopes_around_it(memory):
    seen = "{{ [input, index, parent, nodes.top, nodes.shared, run.input, run.id] }}"
    body = {
        "shared": {"kind": "transform", "input": ["near"], "next": "inner"},
        "inner": map_of({**TASK, "input": seen}, items=["x", "y"]),
    }
    memory.publish(
        {
            "top": {"kind": "transform", "input": "top", "next": "shared"},
            "shared": {"kind": "transform", "input": ["far"], "next": "outer"},
            "outer": map_of({"nodes": body}, concurrency=1),
        }
    )
    memory.budget = 1
    run = memory.start("given")
    memory.sweep()
    memory.budget = None
    finish_all(memory)
    around = [["near"], "top", ["near"], "given", run]
    assert memory.output(run) == [[["x", 0, *around], ["y", 1, *around]]]


def test_the_first_failure_lets_running_code_finish_and_cancels_the_rest(memory):
    memory.publish({"m": map_of(TASK, concurrency=3)})
    run = memory.start([0, 1, 2, 3])
    first, second = memory.claim(), memory.claim()
    memory.do(failure(second, "Bad item."))
    assert (statuses(memory, run), memory.offered()) == (["running", "failed", "cancelled"], [])
    memory.do(result(first, 0))
    error = memory.error(run)
    assert (error.code, error.message) == ("child_failed", "Item 1 failed at m: Bad item.")
    assert (error.details["run_id"], error.details["index"]) == (second.run_id, 1)
    assert (statuses(memory, run), memory.work()) == (["completed", "failed", "cancelled"], [])


def test_collect_records_every_ending(memory):
    memory.publish({"m": map_of(TASK, join="collect")})
    run = memory.start(["a", "b", "c"])
    a, b, c = memory.claim_all()
    memory.do(cancel(c.run_id))
    memory.do(failure(b, "Bad."))
    memory.do(result(a, "A"))
    error = {"code": "work_failed", "message": "Bad.", "node": "m"}
    assert memory.output(run) == [
        {"run_id": a.run_id, "input": "a", "status": "completed", "output": "A", "error": None},
        {"run_id": b.run_id, "input": "b", "status": "failed", "output": None, "error": error},
        {"run_id": c.run_id, "input": "c", "status": "cancelled", "output": None, "error": None}
        | {"in_doubt": True},
    ]


def test_a_cancelled_child_fails_its_parent_and_only_the_root_is_retried(memory):
    memory.publish({"m": map_of(TASK)})
    run, child = memory.start([1]), memory.offered()[0].run_id
    memory.do(cancel(child))
    assert memory.error(run).message == "Item 0 was cancelled."
    with pytest.raises(Conflict, match=f"Retry {run}"):
        memory.do(retry(child))


def test_a_map_that_fails_while_it_waits_for_items_enters_its_handler_once(memory):
    body = {
        "work": {**TASK, "output": "{{ parent }}", "next": {"good": "end", "bad": "stop"}},
        "stop": {"kind": "exit", "fail": "Bad item."},
        "end": {"kind": "exit"},
    }
    memory.publish({"m": map_of({"nodes": body}, concurrency=2, on_failure="mend"), "mend": TASK})
    run = memory.start([0, 1, 2, 3])
    first, second = memory.claim_all()
    memory.commit([result(first, {"outcome": "good"}), result(second, {"outcome": "bad"})])
    assert [entry.node for entry in memory.entries(run, "step.started")] == ["m", "mend"]


def test_a_retry_keeps_finished_children_and_resumes_the_others_where_they_stopped(memory):
    body = {"one": {**TASK, "next": "two"}, "two": TASK}
    memory.publish({"m": map_of({"nodes": body}, concurrency=3)})
    run = memory.start(list("abcde"))
    a, b = memory.claim(), memory.claim()
    memory.commit([result(a, "A"), result(b, "B")])
    a, b = (memory.claim(work) for work in memory.offered() if work.node == "two")
    memory.do(result(a, "kept"))
    memory.do(failure(b))
    assert statuses(memory, run) == ["completed", "failed", "cancelled", "cancelled"]

    memory.do(retry(run))
    offered = [(work.node, memory.input(work)) for work in memory.work()]
    assert offered == [("two", "B"), ("one", "c"), ("one", "d")]
    finish_all(memory)
    assert memory.output(run) == ["kept", "B", "c", "d", "e"]


def test_descendants_that_are_not_in_hand_stop_at_once_and_end_later(memory):
    memory.in_hand = 2
    memory.publish({"m": map_of(map_of(TASK))})
    run = memory.start([[1, 2], [3, 4], [5, 6]])
    held = memory.claim_all()
    memory.do(cancel(run))
    assert memory.work() == memory.work("stopping") != []
    assert {refusal.code for refusal in memory.commit([result(one, 1) for one in held])} == {
        "claim_cancelled"
    }
    memory.sweep()
    assert {run.status for run in memory.runs.values()} == {"cancelled"}


def test_a_retry_waits_for_runs_that_are_still_stopping_below_an_ended_one(memory):
    memory.in_hand = 2
    memory.publish({"m": map_of(map_of(TASK))})
    run = memory.start([[1, 2, 3, 4]])
    memory.do(cancel(memory.children(run)[0].id))
    with pytest.raises(Conflict, match="still being stopped"):
        memory.do(retry(run))
    memory.sweep()
    memory.do(retry(run))
    finish_all(memory)
    assert memory.output(run) == [[1, 2, 3, 4]]
