from tests.support.memory import failure, result, retry
from turnout.wire import ModelUsage, Usage

AGENT = {"kind": "agent", "prompt": "Go."}


def spend(memory, held, tokens=None, cost=None):
    memory.do(result(held, "done", usage=Usage(None, tokens, tokens and 0, cost)))


def test_a_spent_budget_stops_the_next_agent_step_until_a_retry_raises_it(memory):
    script = {"kind": "script", "command": "true", "next": "b"}
    memory.publish({"a": {**AGENT, "next": "s"}, "s": script, "b": AGENT}, limits={"cost_usd": 0.3})
    run = memory.start()
    memory.do(failure(memory.claim(), retry_after=0, usage=Usage(cost_usd=0.1)))
    memory.sweep()
    spend(memory, memory.claim(), cost=0.2)
    spend(memory, memory.claim())
    error = memory.error(run)
    assert (error.code, error.node, error.details) == ("limit_exceeded", "b", {"limit": "cost_usd"})
    memory.do(retry(run))
    assert "used $0.3, and its limit is $0.3" in memory.error(run).message
    memory.do(retry(run, cost_usd=1))
    spend(memory, memory.claim(), cost=5)
    assert memory.output(run) == "done"


def test_work_on_offer_is_called_back_while_live_claims_finish_and_nothing_is_done_twice(memory):
    fan = {"kind": "map", "each": AGENT, "concurrency": 4, "join": "collect"}
    memory.publish({"m": fan}, limits={"tokens": 100})
    run = memory.start(list(range(8)))
    first, second = memory.claim(), memory.claim()
    spend(memory, first, 150)
    assert memory.offered() == []
    memory.sweep(1)
    assert memory.runs[run].status == "running"
    spend(memory, second, 10)
    assert "used 160 tokens" in memory.error(run).message

    memory.do(retry(run, tokens=10_000))
    redone = []
    while memory.offered():
        redone.append(memory.input(held := memory.claim()))
        spend(memory, held, 1)
    assert sorted(redone) == [2, 3, 4, 5, 6, 7]
    assert [record["status"] for record in memory.output(run)] == ["completed"] * 8


def test_a_child_workflow_s_own_budget_holds_and_counts_towards_its_caller_s(memory):
    memory.publish({"a": {**AGENT, "next": "b"}, "b": AGENT}, name="part", limits={"tokens": 10})
    call = {"kind": "workflow", "workflow": "part", "on_failure": "after"}
    memory.publish({"w": call, "after": {**AGENT, "next": "last"}, "last": AGENT}, limits={"tokens": 25})
    run = memory.start()
    spend(memory, memory.claim(), 20)
    held = memory.claim()
    assert held.node == "after"
    spend(memory, held, 5)
    assert memory.error(run).node == "last"


def test_an_uncounted_failure_waits_without_spending_an_attempt(memory):
    memory.publish({"a": {**AGENT, "retry": {"attempts": 1}}})
    run = memory.start()
    for _ in range(3):
        memory.do(failure(memory.claim(), "Rate limited.", counted=False, retry_after=30))
        memory.sweep(29)
        assert memory.offered() == []
        memory.sweep(1)
    memory.do(failure(held := memory.claim()))
    assert (held.attempt, memory.error(run).code) == (1, "work_failed")


def test_work_is_called_back_when_a_child_that_has_spent_its_own_budget_also_spends_its_caller_s(memory):
    memory.publish({"m": {"kind": "map", "items": [1, 2], "each": AGENT}}, name="part", limits={"tokens": 10})
    branches = {"inner": {"kind": "workflow", "workflow": "part"}, "outer": AGENT}
    memory.publish(
        {"p": {"kind": "parallel", "branches": branches, "join": "collect"}}, limits={"tokens": 50}
    )
    run = memory.start()
    first, second = [memory.claim(work) for work in memory.offered() if work.node == "m"]
    spend(memory, first, 20)
    memory.sweep(1)
    assert [work.node for work in memory.offered()] == ["outer"]
    spend(memory, second, 40)
    memory.sweep(1)
    assert "used 60 tokens" in memory.error(run).message


def test_tokens_with_no_price_stop_a_cost_budget_until_a_retry_and_their_result_is_kept(memory):
    fan = {"kind": "map", "each": AGENT, "concurrency": 2}
    memory.publish({"m": fan}, name="part", limits={"cost_usd": 5})
    memory.publish({"w": {"kind": "workflow", "workflow": "part"}}, limits={"cost_usd": 20})
    run = memory.start([1, 2, 3, 4])
    mixed = Usage(cost_usd=1, models=[ModelUsage("known", 1, 1, 1), ModelUsage("home-made", 5, 5)])
    for usage, words in [(mixed, '"home-made", which has no known price'), (Usage(None, 5, 5), "no model")]:
        memory.do(result(memory.claim(), "done", usage=usage))
        memory.sweep(1)
        assert memory.offered() == []
        assert words in memory.error(run).message and "`prices`" in memory.error(run).message
        memory.do(retry(run))
    for _ in range(2):
        spend(memory, memory.claim(), 5, cost=0)
    assert memory.output(run) == ["done"] * 4


def test_a_token_budget_needs_no_prices_and_a_turn_that_was_cut_short_stops_nothing(memory):
    for name, limits, usage in [
        ("a", {"tokens": 99}, Usage("x", 5, 5)),
        ("b", {"cost_usd": 1}, Usage("x", 5)),
    ]:
        memory.publish({"a": AGENT}, name=name, limits=limits)
        run = memory.start(workflow=name)
        memory.do(failure(memory.claim(), retry_after=0, usage=usage))
        memory.sweep()
        spend(memory, memory.claim())
        assert memory.output(run) == "done"
