"""`human` nodes."""

import pytest

from tests.support.memory import answer, retry
from turnout.errors import Conflict, Invalid

YES, NO = {"outcome": "approve"}, {"outcome": "reject"}


def ask(memory, **fields):
    """Gives the run and its work."""
    node = {"kind": "human", "prompt": "Pay {{ input }}?", "outcomes": ["approve", "reject"], **fields}
    memory.publish({"ask": node} | ({"late": {"kind": "exit"}} if "on_failure" in fields else {}))
    return memory.start(40), memory.work()[0]


def who(memory, run):
    return [(one["by"], one["output"]["outcome"]) for one in memory.output(run)["answers"]]


def test_the_result_is_the_answer_with_who_gave_it_and_when(memory):
    run, work = ask(memory)
    assert memory.brief(work)["prompt"] == "Pay 40?"
    memory.do(answer(work, "reviewer-1", given := {**YES, "note": "Fine."}))
    at = "2027-01-15T08:00:00.002000+00:00"
    assert memory.output(run) == {**given, "answers": [{"by": "reviewer-1", "at": at, "output": given}]}


def test_an_answer_that_does_not_fit_the_form_changes_nothing(memory):
    run, work = ask(memory, output_schema={"type": "object", "required": ["note"]})
    for wrong in (YES, {"outcome": "maybe", "note": ""}, "approve"):
        with pytest.raises(Invalid, match="does not fit the form"):
            memory.do(answer(work, "reviewer-1", wrong))
    assert not memory.entries(run, "step.answered")


def test_approvals_need_distinct_people_and_a_repeat_is_harmless(memory):
    run, work = ask(memory, approvals=2)
    memory.do(answer(work, "reviewer-1", YES))
    memory.do(answer(work, "reviewer-1", YES))
    with pytest.raises(Conflict, match="already approved"):
        memory.do(answer(work, "reviewer-1", {**YES, "note": "Again."}))
    memory.do(answer(work, "reviewer-2", YES))
    memory.do(answer(work, "reviewer-2", YES))
    with pytest.raises(Conflict, match="has ended"):
        memory.do(answer(work, "reviewer-3", NO))
    assert who(memory, run) == [("reviewer-1", "approve"), ("reviewer-2", "approve")]


@pytest.mark.parametrize("objector", ["reviewer-1", "reviewer-2"])
def test_any_other_outcome_decides_at_once_even_from_one_who_approved(memory, objector):
    run, work = ask(memory, approvals=3)
    memory.commit([answer(work, "reviewer-1", YES), answer(work, objector, NO)])
    assert memory.output(run)["outcome"] == "reject"
    assert who(memory, run) == [("reviewer-1", "approve"), (objector, "reject")]


def test_a_deadline_escalates_and_refuses_answers_even_before_the_sweeper_comes(memory):
    run, work = ask(memory, deadline="30d", on_failure={"deadline": "late"})
    memory.now += 30 * 86400
    with pytest.raises(Conflict, match="passed its deadline"):
        memory.do(answer(work, "reviewer-1", YES))
    memory.sweep()
    error = {"code": "deadline", "message": "The step has passed its deadline of 2592000s.", "details": None}
    assert memory.output(run) == {"input": 40, "error": error}


def test_a_retry_asks_everyone_again_with_a_new_deadline(memory):
    run, work = ask(memory, approvals=2, deadline=60)
    memory.do(answer(work, "reviewer-1", YES))
    memory.sweep(after=60)
    memory.do(retry(run))
    memory.sweep(after=59)
    memory.commit([answer(work, "reviewer-2", YES), answer(work, "reviewer-1", YES)])
    assert who(memory, run) == [("reviewer-2", "approve"), ("reviewer-1", "approve")]


def test_with_distinct_workers_a_person_answers_only_one_child(memory):
    each = {"kind": "human", "prompt": "Well?"}
    memory.publish({"m": {"kind": "map", "each": each, "distinct_workers": True}})
    run, (first, second) = memory.start([1, 2]), memory.work()
    assert memory.commit([answer(first, "reviewer-1", {}), answer(second, "reviewer-1", {})])[1].code == (
        "already_answered"
    )
    with pytest.raises(Conflict, match="sibling"):
        memory.do(answer(second, "reviewer-1", {}))
    memory.do(answer(second, "reviewer-2", {}))
    assert [one["answers"][0]["by"] for one in memory.output(run)] == ["reviewer-1", "reviewer-2"]


def amounts(memory, run):
    return [(one["by"], one["output"]["amount"]) for one in memory.output(run)["answers"]]


@pytest.mark.parametrize(
    "other",
    [{"amount": 12}, {"amount": "1"}, {"amount": True}, {"amount": None}, {}, {"amount": 1, "to": "b"}],
)
def test_approvals_that_differ_do_not_add_up(memory, other):
    _, work = ask(memory, approvals=2)
    memory.do(answer(work, "reviewer-1", {**YES, "amount": 1}))
    tally = memory.do(answer(work, "reviewer-2", YES | other))
    assert (tally.agreeing, list(tally.differences)) == (1, ["reviewer-1"])
    assert [one.attempt for one in memory.work()] == [1]


def test_without_outcomes_answers_must_agree_too(memory):
    memory.publish({"ask": {"kind": "human", "prompt": "How much?", "approvals": 2}})
    run, [work] = memory.start(), memory.work()
    for number, amount in enumerate([40.5, 12, 40.5]):
        memory.do(answer(work, f"reviewer-{number}", {"amount": amount}))
    assert amounts(memory, run) == [("reviewer-0", 40.5), ("reviewer-2", 40.5)]


def test_remarks_personal_fields_and_spelling_of_json_may_differ(memory):
    run, work = ask(memory, approvals=2, personal=["reason"])
    memory.do(answer(work, "reviewer-1", {**YES, "pay": {"a": 1, "b": 2}, "note": "A", "reason": "B"}))
    memory.do(answer(work, "reviewer-2", {"pay": {"b": 2.0, "a": 1}, **YES, "comment": "C", "reason": "D"}))
    assert [one["output"]["reason"] for one in memory.output(run)["answers"]] == ["B", "D"]


@pytest.mark.parametrize(
    ("then", "approvers"),
    [(("a", 12), ["b", "a"]), (("b", 40.5), ["a", "b"]), (("c", 12), ["b", "c"]), (("c", 40.5), ["a", "c"])],
)
def test_either_person_or_a_third_settles_a_disagreement(memory, then, approvers):
    run, work = ask(memory, approvals=2)
    memory.commit([answer(work, by, {**YES, "amount": n}) for by, n in [("a", 40.5), ("b", 12), then]])
    assert memory.output(run)["amount"] == then[1]
    assert amounts(memory, run) == [(by, then[1]) for by in approvers]


def test_an_answer_that_was_changed_counts_no_more(memory):
    run, work = ask(memory, approvals=3)
    for by, amount, count in [("a", 1, 1), ("b", 1, 2), ("a", 2, 1), ("c", 1, 2), ("a", 2, 2)]:
        memory.do(answer(work, by, {**YES, "amount": amount}))
        assert [one.attempt for one in memory.work()] == [count]
    memory.do(answer(work, "a", {**YES, "amount": 1}))
    assert amounts(memory, run) == [("b", 1), ("c", 1), ("a", 1)]


@pytest.mark.parametrize(
    "alias",
    [
        "ré 1 ",
        "\tré\u00a0 1\n",
        "RÉ 1",
        "re\u0301 1",
        "\uff52é \uff11",
        "\ufeffr\u200bé\u00ad 1\u202e",
        "re\u034f\u0301\ufe0f 1\u3164\U000e0041\x7f",
    ],
)
def test_names_that_differ_only_in_how_they_are_written_are_one_person(memory, alias):
    each = {"kind": "human", "prompt": "Well?", "approvals": 2}
    memory.publish({"m": {"kind": "map", "each": each, "distinct_workers": True}})
    memory.start([1, 2])
    first, second = memory.work()
    memory.commit([answer(first, "ré 1", {}), answer(first, alias, {})])
    for work in (first, second):
        with pytest.raises(Conflict, match=r"already approved|sibling"):
            memory.do(answer(work, alias, {"note": "Again."}))
    assert sorted(one.attempt for one in memory.work()) == [0, 1]
    assert memory.do(answer(first, "re 1", {})) is None
