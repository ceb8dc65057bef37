"""One run's walk: the nodes that the engine does itself, routing, failures and limits."""

import pytest

from tests.support.memory import cancel, failure, result, retry
from turnout import limits
from turnout.errors import Conflict

AGENT = {"kind": "agent", "prompt": "Go."}
COUNT_TO_50 = {
    "add": {"kind": "transform", "input": "{{ input + 1 }}", "next": "check"},
    "check": {"kind": "condition", "cases": [{"when": "{{ input < 50 }}", "next": "add"}]},
}


def says(text):
    return {"kind": "exit", "input": text}


def test_each_node_gets_the_output_before_it_unless_it_builds_its_own_input(memory):
    memory.publish(
        {
            "a": {"kind": "transform", "input": {"n": "{{ input + 1 }}"}, "next": "b"},
            "b": {"kind": "transform", "output": "{{ [input.n, output.n * 2] }}", "next": "c"},
            "c": says(["{{ input }}", "{{ nodes.a }}", "{{ run.input }}", "{{ run.id }}"]),
        }
    )
    run = memory.start(1)
    assert memory.output(run) == [[2, 4], {"n": 2}, 1, run]


def test_start_names_the_first_node(memory):
    memory.publish(
        {"last": says("{{ input }}!"), "first": {"kind": "transform", "input": "a", "next": "last"}},
        start="first",
    )
    assert memory.output(memory.start()) == "a!"


def test_data_that_looks_like_an_expression_is_not_evaluated(memory):
    memory.publish(
        {"a": {"kind": "transform", "input": "{{ input }}", "next": "b"}, "b": says("<{{ input }}>")}
    )
    assert memory.output(memory.start("{{ 1 + 1 }}")) == "<{{ 1 + 1 }}>"


@pytest.mark.parametrize(
    ("first", "taken"), [(5, "big"), (1, "one"), (1.0, "one"), (True, "true"), (0, "none")]
)
def test_a_condition_takes_the_first_case_that_holds(memory, first, taken):
    cases = [
        {"path": "a.0", "equals": 1, "next": "one"},
        {"path": "", "equals": {"a": [True]}, "next": "true"},
        {"when": "{{ input.a[0] > 0 }}", "next": "big"},
    ]
    ends = {name: says(name) for name in ("one", "true", "big", "none")}
    memory.publish({"if": {"kind": "condition", "cases": cases, "next": "none"}, **ends})
    assert memory.output(memory.start({"a": [first]})) == taken


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"path": "a.1", "equals": 1}, 'no "1" on the path "a.1"'),
        ({"when": "{{ input.a }}"}, "must give true or false, but gave [0]"),
        ({"when": "{{ input.b }}"}, "input.b is missing"),
    ],
)
def test_a_condition_that_cannot_be_decided_fails(memory, case, message):
    memory.publish({"if": {"kind": "condition", "cases": [{**case, "next": "end"}]}, "end": says("end")})
    error = memory.error(memory.start({"a": [0]}))
    assert (error.code, error.node) == ("expression", "if")
    assert message in error.message


def test_an_exit_with_a_message_fails_the_run(memory):
    memory.publish({"stop": {"kind": "exit", "fail": "No {{ input }}."}})
    error = memory.error(memory.start("luck"))
    assert (error.code, error.message, error.node) == ("exit", "No luck.", "stop")


def test_a_result_is_routed_by_its_outcome_before_it_is_reshaped(memory):
    review = {**AGENT, "output": "{{ output.note }}", "next": {"yes": "done", "no": "review"}}
    memory.publish({"review": review, "done": {"kind": "exit"}})
    run = memory.start()
    memory.do(result(memory.claim(), {"outcome": "no", "note": "again"}))
    second = memory.claim()
    assert memory.input(second) == "again"
    memory.do(result(second, {"outcome": "yes", "note": "fine"}))
    assert memory.output(run) == "fine"


@pytest.mark.parametrize("input", [{"outcome": "maybe"}, {"outcome": ["yes"]}, {}, "yes", None])
def test_a_result_without_a_known_outcome_breaks_the_contract(memory, input):
    memory.publish({"a": {"kind": "transform", "next": {"yes": "b"}}, "b": says("b")})
    assert memory.error(memory.start(input)).code == "contract"


@pytest.mark.parametrize(
    ("on_node", "on_workflow", "subject"),
    [
        ({"input_schema": {"type": "string"}}, {}, "The step's input"),
        ({"output_schema": {"type": "string"}}, {}, "The step's result"),
        ({}, {"output_schema": {"type": "string"}}, "The workflow's output"),
    ],
)
def test_every_contract_is_enforced(memory, on_node, on_workflow, subject):
    memory.publish({"a": {"kind": "transform", **on_node}}, **on_workflow)
    assert memory.output(memory.start("text")) == "text"
    error = memory.error(memory.start(1))
    assert (error.code, error.details[0]["path"]) == ("contract", "$")
    assert error.message.startswith(subject)


def test_a_failure_goes_to_its_handler_with_the_steps_input(memory):
    memory.publish({"a": {**AGENT, "input": "built", "on_failure": "mend"}, "mend": {"kind": "exit"}})
    run = memory.start("given")
    memory.do(failure(memory.claim(), "Too hard.", retryable=False))
    error = {"code": "work_failed", "message": "Too hard.", "details": None}
    assert memory.output(run) == {"input": "built", "error": error}


def test_a_handler_is_chosen_by_code_and_then_by_default(memory):
    node = {"kind": "exit", "input": "{{ input.n }}", "input_schema": {"type": "integer"}, "fail": "No."}
    routes = {"exit": "by_code", "default": "by_default"}
    memory.publish({"a": {**node, "on_failure": routes}, **{id: says(id) for id in routes.values()}})
    assert memory.output(memory.start({"n": 1})) == "by_code"
    assert memory.output(memory.start({})) == "by_default"
    memory.publish({"a": {**node, "on_failure": {"exit": "b"}}, "b": says("b")})
    assert memory.error(memory.start({"n": "1"})).code == "contract"


def test_visits_are_counted_and_bounded(memory):
    loop = {"kind": "transform", "input": "{{ input + [step.visit] }}", "max_visits": 3, "next": "loop"}
    memory.publish(
        {"loop": {**loop, "on_failure": "end"}, "end": says("{{ [input.error.code, nodes.loop] }}")}
    )
    assert memory.output(memory.start([])) == ["max_visits", [1, 2, 3]]


def test_the_step_limit_ends_a_loop_of_failures_too(memory):
    memory.publish({"a": {"kind": "exit", "fail": "No.", "on_failure": "a"}}, limits={"steps": 7})
    run = memory.start()
    assert memory.error(run).code == "limit_exceeded"
    assert len(memory.entries(run, "step.started")) == 7


def test_a_retry_keeps_the_step_limit_unless_it_raises_it(memory):
    memory.publish(COUNT_TO_50, limits={"steps": 99})
    run = memory.start(0)
    memory.do(retry(run))
    assert memory.error(run).code == "limit_exceeded"
    memory.do(retry(run, steps=100))
    assert memory.output(run) == 50


def test_a_value_built_past_the_limit_fails_the_step(memory):
    wrap = {"kind": "transform", "input": ["{{ input }}"], "next": "a", "on_failure": "b"}
    memory.publish({"a": wrap, "b": says("unreached: the report would be deeper still")})
    error = memory.error(memory.start())
    assert error.code == "limit_exceeded"
    assert f"{limits.JSON_DEPTH} levels" in error.message


def test_a_spent_budget_leaves_a_continuation_that_is_due_now(memory):
    memory.publish(COUNT_TO_50)
    memory.budget = 10
    run = memory.start(0)
    assert memory.due() == [run]
    memory.sweep()
    assert memory.output(run) == 50
    assert len(memory.entries(run, "step.started")) == 100


def test_only_a_live_run_is_cancelled_and_only_a_failed_one_retried(memory):
    memory.publish({"a": AGENT})
    run = memory.start()
    with pytest.raises(Conflict, match="this one is running"):
        memory.do(retry(run))
    memory.do(cancel(run))
    assert (memory.runs[run].status, memory.work()) == ("cancelled", [])
    with pytest.raises(Conflict, match="already ended as cancelled"):
        memory.do(cancel(run))
    with pytest.raises(Conflict, match="this one is cancelled"):
        memory.do(retry(run))
