"""Work nodes: what is offered, and each way in which an attempt ends."""

import pytest

from tests.support.memory import cancel, detail_of, failure, result, retry, wake
from turnout.errors import Conflict, Invalid

AGENT = {"kind": "agent", "prompt": "Go."}
SCRIPT = {"kind": "script", "command": "true"}
TASK = {"kind": "task", "name": "resize"}


def refusal(memory, action):
    with pytest.raises(Conflict) as refused:
        memory.do(action)
    return refused.value.code


@pytest.mark.parametrize("node", [AGENT, SCRIPT, TASK], ids=lambda node: node["kind"])
def test_work_waits_for_its_result(memory, node):
    memory.publish({"a": {**node, "priority": 2, "output": "{{ [input, output, step.id] }}"}})
    run = memory.start("in", priority=5)
    held = memory.claim()
    assert (memory.input(held), held.priority, held.attempt) == ("in", 7, 1)
    memory.do(result(held, "out"))
    assert memory.output(run) == ["in", "out", held.id]


def test_a_prompt_and_an_environment_are_rendered_as_text(memory):
    memory.publish(
        {"a": {**AGENT, "prompt": "{{ input }}", "next": "b"}, "b": {**SCRIPT, "env": {"N": "{{ input }}"}}}
    )
    memory.start({"n": 1})
    held = memory.claim()
    assert memory.brief(held)["prompt"].replace(" ", "") == '{"n":1}'
    memory.do(result(held, 2))
    assert memory.brief(memory.claim()) == {"env": {"N": "2"}}


def test_an_agent_whose_result_breaks_the_contract_keeps_its_claim(memory):
    memory.publish({"a": {**AGENT, "output_schema": {"properties": {"n": {"type": "integer"}}}}})
    run, held = memory.start(), memory.claim()
    with pytest.raises(Invalid) as refused:
        memory.do(result(held, {"n": "1"}))
    assert [problem.path for problem in refused.value.problems] == ["$.n"]
    memory.do(result(held, {"n": 1}))
    assert memory.output(run) == {"n": 1}


def test_code_whose_result_breaks_the_contract_fails(memory):
    memory.publish({"a": {**TASK, "output_schema": {"type": "integer"}}})
    run = memory.start()
    memory.do(result(memory.claim(), "1"))
    assert memory.error(run).code == "contract"


def test_the_same_result_is_accepted_again_and_a_different_one_is_not(memory):
    memory.publish({"a": {**AGENT, "next": "b"}, "b": AGENT})
    memory.start()
    held = memory.claim()
    assert memory.commit([result(held, 1), result(held, 1)]) == [True, False]
    assert memory.do(result(held, 1)) is False
    assert refusal(memory, result(held, 2)) == refusal(memory, failure(held)) == "different_result"
    assert memory.input(memory.claim()) == 1


def test_delays_grow_by_the_backoff_up_to_the_longest(memory):
    memory.publish({"a": {**AGENT, "retry": {"attempts": 5, "delay": 10, "backoff": 3, "max_delay": 100}}})
    run = memory.start()
    for least, most in [(10, 11), (30, 33), (90, 99), (100, 100)]:
        memory.do(failure(memory.claim()))
        [work] = memory.work("delayed")
        assert least - 1e-3 <= work.due_at - memory.now <= most + 1e-3
        memory.do(wake(run))
        assert not memory.work("ready")
        memory.sweep(after=most)
    memory.do(failure(memory.claim(), "The fifth."))
    assert memory.error(run).message == "The fifth."


def test_a_claimant_may_name_the_delay_or_rule_out_a_retry(memory):
    memory.publish({"a": AGENT})
    run = memory.start()
    memory.do(failure(memory.claim(), retry_after=0))
    memory.do(failure(memory.claim(), retryable=False))
    assert memory.error(run).code == "work_failed"


@pytest.mark.parametrize(
    ("node", "code", "attempts"),
    [
        (AGENT, "lease_expired", 3),
        ({**AGENT, "timeout": 30}, "timeout", 3),
        ({**SCRIPT, "retry_safe": True}, "lease_expired", 3),
        ({**SCRIPT, "retry": {"attempts": 5}}, "outcome_unknown", 1),
        ({**TASK, "retry": {"attempts": 5}, "timeout": 30}, "outcome_unknown", 1),
    ],
)
def test_a_vanished_claimants_work_is_repeated_only_where_that_is_safe(memory, node, code, attempts):
    memory.publish({"a": node})
    run = memory.start()
    while memory.claim_all():
        memory.sweep(after=61)
        memory.sweep(after=61)
    assert memory.error(run).code == code
    assert len(memory.entries(run, "attempt.failed")) == attempts


def test_a_lapsed_lease_holds_until_the_sweeper_ends_it(memory):
    memory.publish({"a": AGENT})
    run, held = memory.start(), memory.claim()
    memory.now += 61
    memory.commit([result(held, "late"), wake(run)])
    assert memory.output(run) == "late"


def test_a_cancel_ends_the_attempt_and_its_holder_is_told(memory):
    memory.publish({"a": AGENT})
    run, held = memory.start(), memory.claim()
    memory.do(cancel(run))
    assert refusal(memory, result(held, 1)) == "claim_cancelled"
    [entry] = memory.entries(run, "step.cancelled")
    assert detail_of(entry).attempt.status == "cancelled"


def test_a_retry_gives_the_failed_step_fresh_attempts_and_repeats_no_other(memory):
    memory.publish({"a": {**TASK, "next": "b"}, "b": {**TASK, "max_visits": 1}})
    run = memory.start()
    memory.do(result(memory.claim(), "from a"))
    memory.do(failure(first := memory.claim()))
    memory.do(retry(run))
    second = memory.claim()
    assert (second.id, second.attempt, memory.input(second)) == (first.id, 1, "from a")
    assert refusal(memory, result(first, 1)) == "different_result"
    memory.do(result(second, "from b"))
    assert memory.output(run) == "from b"
    assert detail_of(memory.entries(run, "run.retried")[0]).by == "owner"
