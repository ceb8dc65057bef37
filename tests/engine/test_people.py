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
