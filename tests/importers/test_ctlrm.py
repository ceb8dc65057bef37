"""Imported ctlrm templates, run on the real engine with scripted answers."""

import copy

import pytest

from turnout import testing
from turnout.definition.loader import read_data
from turnout.errors import Invalid
from turnout.importers.ctlrm import convert, is_ctlrm

TEMPLATE = read_data("""
name: Patch.Flow
entry: patch
limits: {max_task_executions: 8, max_specialist_executions: 2}
profiles:
  quick: {provider: codex, executable: codex, context: ~/.codex, input_mode: native}
roles:
  author: {kind: agent, profile: quick, instructions: "Keep {{ braces }} as they are."}
  reader: {kind: agent, profile: quick}
  owner: {kind: human}
tasks:
  patch:
    {role: author, verify_input: false, max_executions: 3,
     transitions: {patched: read, stuck: "terminal:failed"}}
  read:
    role: reader
    verify_input: true
    fresh_session: true
    specialist_tasks: [speed, locks]
    specialist_above_lines: {speed: 50}
    transitions: {approved: open, changes_requested: patch}
  speed: &specialist
    {role: reader, verify_input: true, optional: true,
     transitions: {approved: "terminal:return", changes_requested: patch}}
  locks: *specialist
  open:
    {role: author, verify_input: false, verified_outcomes: [opened], requires_pr: [opened],
     transitions: {opened: sign}}
  sign: {role: owner, verify_input: true, transitions: {yes: "terminal:completed", no: "terminal:rejected"}}
""")
JOB = {"repo": "/srv/repo", "instructions": "Mend it."}


def report(outcome, **more):
    return {"output": {"outcome": outcome, "summary": f"It is {outcome}.", **more}}


def patch(lines):
    return report("patched") | {"changes": {"a.py": {"added": lines}}}


OPENED = report("opened", pull_request={"repository": "acme/shop", "number": 7})
ASKS = report("approved", specialists=["locks"], specialist_reason="It takes a lock.")


def run(template=TEMPLATE, **answers):
    [(_, text)] = convert(template).workflows
    return testing.run(read_data(text), JOB, answers)


def tasks(result):
    return [node for node in result.path if node in TEMPLATE["tasks"]]


def test_a_small_change_goes_through_its_roles_to_an_ending():
    prompts = []

    def author(step):
        prompts.append(step.prompt)
        return patch(50)

    result = run(patch=author, read=report("approved"), open=OPENED, sign=report("no"))
    assert tasks(result) == ["patch", "read", "open", "sign"]
    assert (result.output["status"], result.output["report"]["task"]) == ("rejected", "sign")
    assert prompts[0].startswith("Keep {{ braces }} as they are.")
    assert "Mend it." in prompts[0]


def test_specialists_review_in_turn_when_asked_for_or_past_their_threshold():
    seen = []

    def opener(step):
        seen.extend(review["task"] for review in step.input["reviews"])
        return OPENED

    approved = report("approved")
    result = run(patch=patch(51), read=ASKS, locks=approved, speed=approved, open=opener, sign=report("yes"))
    assert (seen, result.output["status"]) == (["read", "locks", "speed"], "completed")


def test_a_specialist_s_findings_drop_the_rest_and_a_review_is_never_skipped_for_want_of_budget():
    back = report("changes_requested")
    result = run(patch=[patch(51)] * 2, read=[ASKS] * 2, locks=[back, report("approved")])
    assert tasks(result) == ["patch", "read", "locks", "patch", "read", "locks", "speed"]
    assert "max_specialist_executions of 2" in result.error.message


@pytest.mark.parametrize(
    ("most", "rounds", "why"), [(4, 2, "max_task_executions of 4"), (8, 3, "all 3 of its visits")]
)
def test_the_caps_stop_a_loop(most, rounds, why):
    capped = TEMPLATE | {"limits": {"max_task_executions": most}}
    result = run(capped, patch=[patch(1)] * rounds, read=[report("changes_requested")] * rounds)
    assert why in result.error.message


def test_a_verified_outcome_after_an_edit_fails_and_a_failed_ending_gives_the_report():
    result = run(patch=patch(1), read=report("approved"), open=OPENED | {"changes": ["b.py"]})
    assert "needs unchanged files" in result.error.message
    assert run(patch=report("stuck")).error.message == "patch: stuck. It is stuck."


@pytest.mark.parametrize(
    ("answers", "why"),
    [
        ({"read": report("approved"), "open": report("opened")}, "pull_request"),
        ({"read": report("approved", specialists=["locks"])}, "specialist_reason"),
        ({"read": {"output": ASKS["output"] | {"outcome": "changes_requested"}}}, "outcome"),
    ],
)
def test_a_report_that_ctlrm_would_refuse_breaks_the_contract(answers, why):
    with pytest.raises(testing.CaseFailed, match=why):
        run(patch=patch(1), **answers)


def test_each_difference_is_listed():
    conversion = convert(TEMPLATE)
    assert is_ctlrm(TEMPLATE)
    assert conversion.workflows[0][0] == "patch-flow"
    expected = [
        "thrown away",
        "verified outcome after an edit",
        "max_specialist_executions",
        "none of your remotes",
    ]
    assert [words in change for words, change in zip(expected, conversion.changes, strict=True)] == [True] * 4
    assert any('named "quick", with the provider codex' in note for note in conversion.notes)


@pytest.mark.parametrize(
    ("path", "value", "told"),
    [
        (["entry"], "pach", 'Did you mean "patch"'),
        (["tasks", "read", "role"], "nobody", r"tasks\.read\.role"),
        (["tasks", "patch", "transitions", "patched"], "speed", "not an ordinary task"),
        (["tasks", "patch", "verify"], True, r"tasks\.patch\.verify"),
        (["tasks", "read", "transitions", "approved"], "terminal:completed", '"open" can never be reached'),
        (["schema_version"], 2, "schema_version"),
    ],
)
def test_an_unsound_template_is_refused_with_the_place_and_the_cause(path, value, told):
    holder = template = copy.deepcopy(TEMPLATE)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    with pytest.raises(Invalid, match=told):
        convert(template)
