"""`unique`, `debounce` and `ordered_by` in the engine that runs in memory."""

from tests.support.memory import CLAIMANT, failure, on, result, retry, wake
from turnout import values
from turnout.engine.work import offers
from turnout.testing.memory import starting

NODES = {"job": {"kind": "task", "name": "job"}}
KEY = "{{ input[0] }}"


def start(memory, *inputs):
    return memory.commit([starting(memory.plans["flow"], values.submitted(one, "")) for one in inputs])


def claim_only(memory):
    def claim(tree, run):
        offers.claim(tree.facts, run.work, run.node, CLAIMANT)
        tree.changed[run.id] = run
        return run.work

    [work] = memory.work("ready")
    return memory.do(on(work.run_id, claim))


def test_unique_gives_the_job_that_has_not_been_claimed(memory):
    memory.publish(NODES, unique=KEY)
    [first] = {*start(memory, "a1", "a2"), *start(memory, "a3")}
    assert memory.input(claim_only(memory)) == "a1"
    assert start(memory, "a4") != [first]


def test_debounce_runs_the_last_input_after_ten_delays_at_most(memory):
    memory.publish(NODES, debounce={"key": KEY, "delay": 10})
    [first] = start(memory, "a")
    for n in range(11):
        memory.now += 9
        assert start(memory, f"a{n}") == [first]
        memory.do(wake(first))
        assert memory.work("ready") == []
    memory.now += 1
    memory.do(wake(first))
    assert memory.input(claim_only(memory)) == "a10"


def test_ordered_jobs_go_one_at_a_time_and_a_retried_one_goes_next(memory):
    memory.publish(NODES, ordered_by=KEY)
    first, *_ = start(memory, "a1", "a2", "a3")
    memory.do(failure(claim_only(memory)))
    memory.do(retry(first))
    done = []
    for _ in range(3):
        done.append(memory.input(held := claim_only(memory)))
        memory.do(result(held, None))
    assert done == ["a2", "a1", "a3"]
