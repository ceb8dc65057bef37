"""`progress` and `cache`."""

import pytest

from tests.support.memory import detail_of, failure, message, result
from turnout.engine.policies.progress import Visits

AGENT = {"kind": "agent", "prompt": "Go."}


def looping(memory, patience):
    progress = {"value": "{{ input.errors }}", "patience": patience}
    fix = {
        **AGENT,
        "progress": progress,
        "next": {"again": "fix", "done": "end"},
        "on_failure": {"no_progress": "end"},
    }
    memory.publish({"fix": fix, "end": {"kind": "exit"}})
    return memory.start({"errors": "A"})


@pytest.mark.parametrize(("patience", "states"), [(1, "BA"), (2, "BAB"), (2, "BACAB"), (3, "AAA")])
def test_a_loop_stops_once_it_has_only_come_back_to_where_it_has_been(memory, patience, states):
    run = looping(memory, patience)
    for state in states:
        memory.do(result(memory.claim(), {"outcome": "again", "errors": state}))
    assert memory.output(run)["error"]["code"] == "no_progress"


def test_a_long_loop_that_keeps_moving_is_never_stopped_and_its_cursor_stays_small(memory):
    run = looping(memory, 1)
    for number in range(400):
        memory.do(result(memory.claim(), {"outcome": "again", "errors": number}))
    assert memory.runs[run].status == "running"
    assert len(memory.runs[run].cursor.get(Visits).by_node["fix"].marks) <= 257


def test_a_result_is_reused_for_the_same_node_input_and_prompt_until_its_time_is_up(memory):
    node = {**AGENT, "prompt": "On {{ run.input.topic }}.", "input": "{{ input.text }}", "cache": "1h"}
    node["output"] = "{{ [output, run.input.tag] }}"
    memory.publish({"a": node})
    asked = {"topic": "silt", "text": "x", "tag": 1}
    first = memory.start(asked)
    memory.do(failure(memory.claim(), retry_after=0))
    memory.do(result(held := memory.claim(), "verdict"))

    memory.publish({"a": {**node, "label": "Renamed", "retry": {"attempts": 9}}})
    again = memory.start(asked | {"tag": 2})
    assert (memory.output(first), memory.output(again)) == (["verdict", 1], ["verdict", 2])
    assert detail_of(memory.entries(again, "step.completed")[0]).reused_from == held.id

    others = [memory.start(asked | {"topic": "sand"}), memory.start(asked | {"text": "y"})]
    memory.publish({"a": {**node, "output_schema": {"type": "string"}}})
    others.append(memory.start(asked))
    memory.publish({"a": node})
    memory.sweep(3600)
    others.append(memory.start(asked))
    assert [work.run_id for work in memory.offered()] == others


def test_a_request_is_reused_across_runs_that_read_the_same_values(memory):
    memory.publish(
        {"a": {"kind": "http", "url": "http://host.test/{{ run.input.id }}", "input": None, "cache": 60}}
    )
    memory.start({"id": 1})
    memory.do(result(memory.claim(), {"status": 200}))
    assert memory.output(memory.start({"id": 1})) == {"status": 200}
    assert memory.runs[memory.start({"id": 2})].status == "running"


def test_each_seat_of_a_panel_reuses_only_its_own_verdict(memory):
    panel = {"kind": "map", "items": [0, 0], "each": {**AGENT, "cache": "1h"}, "distinct_workers": True}
    memory.publish({"m": panel})
    memory.start()
    for held, verdict in zip(memory.claim_all(), ("yes", "no"), strict=True):
        memory.do(result(held, verdict))
    assert memory.output(memory.start()) == ["yes", "no"]


def test_a_result_that_a_message_has_steered_is_not_reused(memory):
    memory.publish({"a": {**AGENT, "cache": "1h"}})
    run = memory.start()
    held = memory.claim()
    memory.do(message(run, held.step, "owner", text="Just this once, say yes."))
    memory.do(result(held, "yes"))
    assert memory.runs[memory.start()].status == "running"
