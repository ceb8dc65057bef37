"""`parallel` nodes, and the joins `quorum` and `best`."""

import pytest

from tests.support.memory import Memory, cancel, failure, result, retry

TASK = {"kind": "task", "name": "job"}
SENDS_BACK = {"to": "write", "when": "{{ output == 'redo' }}", "max": 1}


def after(*needs, **fields):
    return {**TASK, "needs": list(needs), **fields}


def start(memory, branches, input=None, **fields):
    memory.publish({"p": {"kind": "parallel", "branches": branches, **fields}})
    return memory.start(input)


def offered(memory):
    return {work.node: memory.input(work) for work in memory.offered()}


def hold(memory, name):
    return memory.claim(next(work for work in memory.offered() if work.node == name))


def give(memory, **outputs):
    for name, output in outputs.items():
        memory.do(result(hold(memory, name), output))


def test_a_branch_starts_when_those_it_needs_have_ended_and_gets_their_outputs(memory):
    run = start(memory, {"d": after("b", "c"), "a": TASK, "b": after("a"), "c": after("a")}, "in")
    assert offered(memory) == {"a": "in"}
    give(memory, a=1, c=3)
    assert offered(memory) == {"b": {"a": 1}}
    give(memory, b=2)
    assert offered(memory) == {"d": {"b": 2, "c": 3}}
    give(memory, d=4)
    assert list(memory.output(run).items()) == [("d", 4), ("a", 1), ("b", 2), ("c", 3)]


def test_a_skipped_or_optional_branch_gives_null_and_its_dependents_run(memory):
    branches = {
        "a": {**TASK, "when": "{{ parent.go }}"},
        "b": {**TASK, "optional": True},
        "c": after("a", "b"),
    }
    run = start(memory, branches, {"go": False})
    memory.do(failure(hold(memory, "b")))
    assert offered(memory) == {"c": {"a": None, "b": None}}
    give(memory, c=3)
    assert memory.output(run) == {"a": None, "b": None, "c": 3}


def test_a_failure_cancels_the_rest_and_a_retry_resumes_them_within_the_concurrency(memory):
    run = start(memory, {"a": TASK, "b": TASK, "c": TASK, "d": TASK, "e": after("b")}, concurrency=2)
    give(memory, a=1)
    memory.do(failure(hold(memory, "b")))
    assert memory.error(run).message.startswith('Branch "b" failed')
    assert [child.status for child in memory.children(run)] == ["completed", "failed", "cancelled"]
    memory.do(retry(run))
    assert list(offered(memory)) == ["b", "c"]
    give(memory, b=2, c=3, d=4, e=5)
    assert memory.output(run) == {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5}
    assert len(memory.children(run)) == 5


def test_a_retry_leaves_an_optional_branch_that_another_went_on_without(memory):
    run = start(memory, {"a": {**TASK, "optional": True}, "b": after("a")})
    for name in "ab":
        memory.do(failure(hold(memory, name)))
    memory.do(retry(run))
    assert offered(memory) == {"b": {"a": None}}


def test_a_branch_that_could_not_start_loses_that_error_with_a_retry(memory):
    run = start(memory, {"a": TASK, "b": after("a", when=False)}, join={"quorum": 1})
    memory.do(failure(hold(memory, "a")))
    memory.do(retry(run))
    give(memory, a=1)
    record = {"run_id": None, "input": None, "status": "skipped", "output": None, "error": None}
    assert memory.output(run)["results"]["b"] == record


@pytest.mark.parametrize("in_hand", [1, 500])
def test_sending_back_redoes_what_depends_on_the_branch_and_keeps_the_rest(in_hand):
    memory = Memory(in_hand=in_hand)
    branches = {
        "facts": TASK,
        "write": after("facts"),
        "check": after("write", sends_back=SENDS_BACK),
        "wide": {"kind": "map", "items": [1, 2], "each": TASK, "needs": ["write"]},
    }
    run = start(memory, branches)
    give(memory, facts="f", write="first")
    stale = hold(memory, "wide")
    give(memory, check="redo")
    assert offered(memory) == {}  # The code that is running finishes first.
    memory.do(result(stale, 0))
    memory.sweep()
    assert offered(memory) == {"write": {"facts": "f", "feedback": "redo"}}
    give(memory, write="second", check="fine")
    memory.commit([result(held, 0) for held in memory.claim_all()])
    memory.sweep()
    assert memory.output(run) == {"facts": "f", "write": "second", "check": "fine", "wide": [0, 0]}
    assert not memory.work()


def test_past_max_the_step_fails_and_a_retry_allows_more_rounds(memory):
    run = start(memory, {"write": TASK, "check": after("write", sends_back=SENDS_BACK)}, "topic")
    for _ in range(2):
        give(memory, write="draft", check="redo")
    error = memory.error(run)
    assert (error.code, error.details) == ("max_visits", {"branch": "check", "output": "redo"})
    memory.do(retry(run))
    assert offered(memory) == {"write": {"input": "topic", "feedback": "redo"}}


@pytest.mark.parametrize("in_hand", [1, 2, 500])
def test_cancelling_a_nested_branch_ends_all_below_it_and_counts_as_a_failure(in_hand):
    memory = Memory(in_hand=in_hand)
    inner = {"kind": "parallel", "branches": {"x": TASK, "y": {"kind": "map", "items": [1, 2], "each": TASK}}}
    run = start(memory, {"a": inner, "b": TASK}, join="collect")
    memory.do(cancel(memory.children(run)[0].id))
    assert list(offered(memory)) == ["b"]
    give(memory, b=1)
    memory.sweep()
    assert [record["status"] for record in memory.output(run).values()] == ["cancelled", "completed"]
    assert all(one.ended_at for one in memory.runs.values())


def vote(memory, join, outputs):
    """A child whose output is None fails."""
    memory.publish({"m": {"kind": "map", "each": TASK, "join": join}})
    run = memory.start(outputs)
    for held, output in zip(memory.claim_all(), outputs, strict=True):
        memory.do(failure(held) if output is None else result(held, output))
    return run


@pytest.mark.parametrize(
    ("votes", "outcome"),
    [
        ([True, None, True], "met"),
        ([True, False, False], "not_met"),
        ([None, False, False], "not_met"),
        ([], "not_met"),
    ],
)
def test_a_quorum_counts_the_children_that_say_yes(memory, votes, outcome):
    joined = memory.output(vote(memory, {"quorum": 2, "when": "{{ output }}"}, votes))
    assert (joined["outcome"], [record["output"] for record in joined["results"]]) == (outcome, votes)


def test_a_failed_child_that_could_have_made_the_quorum_is_retried_alone(memory):
    run = vote(memory, {"quorum": 2, "when": "{{ output }}"}, [True, None, False])
    assert memory.error(run).code == "child_failed"
    memory.do(retry(run))
    [held] = memory.claim_all()
    memory.do(result(held, True))
    assert memory.output(run)["outcome"] == "met"


def test_best_gives_the_first_of_the_top_outputs_and_needs_one_with_a_number(memory):
    join = {"best": "{{ output[0] }}"}
    assert memory.output(vote(memory, join, [[1, "a"], None, [2.5, "b"], [2.5, "c"]])) == [2.5, "b"]
    assert memory.error(vote(memory, join, [None])).code == "child_failed"
    assert memory.error(vote(memory, join, [["high"]])).code == "expression"
