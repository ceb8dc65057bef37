import json
import re
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from turnout import Invalid, testing
from turnout.cli.commands.runs.run import examples
from turnout.cli.main import main
from turnout.definition.loader import read_data
from turnout.files import WorkflowFiles

ROOT = Path(__file__).parents[2]
FLOW = """
name: flow
nodes:
  write: {kind: agent, prompt: "Write {{ input }}.", output_schema: {type: string}, next: count}
  count: {kind: task, name: count, output_schema: {type: object}, next: done}
  done: {kind: exit}
"""
WRITE = "write: {output: A text}"
COUNT = "count: {output: {words: 2, lines: [a]}}"


def flow(nodes, **fields):
    return {"name": "flow", "nodes": read_data(nodes), **fields}


@pytest.fixture
def turnout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("flow.yaml").write_text(FLOW)
    return lambda *words: CliRunner().invoke(main, ["workflows", *words], catch_exceptions=False)


def test_every_example_has_a_case_and_all_of_them_pass():
    cases = testing.cases(ROOT / "workflows")
    assert {case.workflow for case in cases} == set(examples()), "Write NAME.test.yaml beside each example."
    for case in cases:
        case.check()
    assert {file.name for file in WorkflowFiles([ROOT / "workflows"]).files} == set(examples())


@pytest.mark.parametrize(
    ("lines", "line", "message"),
    [
        (["answers:", f"  {WRITE}"], 3, '"count" (task) has no answer for visit 1'),
        (["answers:", "  write: {fail: Oops}"], 4, "no answer for visit 1, attempt 2"),
        (["answers:", f"  {COUNT}", "  write:", "  - output: a", "  - output: b"], 7, "was never used"),
        (["answers:", f"  {COUNT}", "  write: {output: a, times: 2}"], 5, "used 1 of its 2 times"),
        (["answers:", "  write:", "    output: 5"], 5, "breaks its contract: $: 5 is not of type 'string'"),
        (["answers:", f"  {WRITE}", "  count: {output: 5}"], 5, "breaks its contract"),
        (["answers:", "  wirte: never"], 4, 'Did you mean "write"?'),
        (["answers:", "  done: never"], 4, "takes no answer"),
        (["answers:", "  write: A text"], 4, 'Put a result under "output"'),
        (["answers:", "  write: {output: a, afer: 1}"], 4, 'Did you mean "after"?'),
        (["answers:", "  write: {output: a, changes: [x]}"], 4, "can change nothing"),
        (
            ["input: poems", "answers:", "  write: {output: a, prompt: prose}"],
            5,
            'lacks "prose". It is:\n    Write poems.',
        ),
        (["answers:", "  write: {output: a, input: 1}"], 4, "expected 1, but it is null"),
        (["answers: {write: never}"], 2, 'still waits at "write"'),
        (["answers: {write: {fail: Oops, times: 3}}", "expect: {error: timeout}"], 4, "work_failed: Oops"),
        (["expect: {visits: {wirte: 0}}"], 3, 'Did you mean "write"?'),
        ([f"answers: {{{WRITE}, {COUNT}}}", "expect: {visits: {write: 2}}"], 4, "but it had 1"),
        ([f"answers: {{{WRITE}, {COUNT}}}", "expect: {path: [write, done]}"], 4, "+ count"),
        (
            [f"answers: {{{WRITE}, {COUNT}}}", "expect: {elapsed: {min: 2h}}"],
            4,
            "at least 2h, but it took 0s",
        ),
        ([f"answers: {{{WRITE}, {COUNT}}}", "expect: {output: {words: 2}}"], 4, "$.lines: not expected"),
        (
            [f"answers: {{{WRITE}, {COUNT}}}", "expect:", "  output:", "    words: <any>", "    lines: [b]"],
            7,
            '$.lines[0]: expected "b", but it is "a"',
        ),
    ],
)
def test_what_is_wrong_is_told_with_its_line(turnout, lines, line, message):
    Path("flow.test.yaml").write_text("cases:\n  one:\n" + textwrap.indent("\n".join(lines), "    "))
    result = turnout("test")
    assert result.exit_code == 1
    assert f"flow.test.yaml:{line}: " in result.stdout and message in result.stdout, result.stdout


def test_all_faults_in_a_file_of_cases_are_told_at_once_in_the_words_used_for_workflows(turnout):
    Path("flow.test.yaml").write_text(
        "cases:\n  a:\n    expect: {path: write}\n    answers: {write: {output: 1, times: all}}\n  b:\n"
    )
    assert turnout("test").stdout.splitlines()[1:4] == [
        '    flow.test.yaml:3: "expect.path" of case "a" must be a list, not "write".',
        '    flow.test.yaml:4: "times" of this answer: "all" is neither a count from 1 up nor "any".',
        '    flow.test.yaml:5: case "b" must be an object, not empty.',
    ]


def test_cases_are_found_by_folder_workflow_or_name_and_other_tools_files_are_left_alone(turnout):
    good = f"{{answers: {{{WRITE}, {COUNT}}}}}"
    Path("more").mkdir()
    Path("flow.test.yaml").write_text(f"cases: {{first: {good}, second: {{}}}}")
    Path("more/any.test.yml").write_bytes(
        f"workflow: ../flow.yaml\r\ncases: {{third: {good}}}".encode("utf-16")
    )
    Path("compose.test.yaml").write_text("services: {}")

    def verdicts(*words):
        return {each["case"]: each["passed"] for each in json.loads(turnout("test", "--json", *words).stdout)}

    assert verdicts() == {"first": True, "second": False, "third": True}
    assert verdicts("flow.yaml") == {"first": True, "second": False}
    assert turnout("test", "-k", "IR").stdout.endswith("\n2 passed\n")
    assert turnout("test", "-k", "fourth").exit_code == 2
    Path("flow.test.yaml").write_text("cases: [")
    assert verdicts("flow.yaml") == {None: False}
    assert turnout("validate", ".").stdout == "flow.yaml: flow is valid.\n"


@pytest.mark.parametrize("node", ["kind: agent, prompt: Go.", "kind: script, command: go"])
def test_an_answer_that_comes_too_late_times_out_and_the_next_attempt_is_asked(node):
    workflow = flow(f"{{a: {{{node}, timeout: 1h, retry: {{attempts: 2, delay: 0}}}}}}")
    result = testing.run(
        workflow, answers={"a": [{"output": 1, "after": "2h"}, {"output": 2, "after": "30m"}]}
    )
    assert (result.output, result.elapsed) == (2, 5400)


def test_items_take_their_time_side_by_side_and_a_function_answers_each():
    workflow = flow("{a: {kind: map, concurrency: 2, each: {nodes: {b: {kind: task, name: double}}}}}")
    answers = {"a/b": lambda step: {"output": step.input * 2, "after": "1m"}, "a.1/b": {"output": "own"}}
    result = testing.run(workflow, [1, 2, 3, 4], answers)
    assert (result.output, result.elapsed) == ([2, "own", 6, 8], 120)
    assert [step.place for step in result.asked] == ["a.0/b", "a.1/b", "a.2/b", "a.3/b"]
    with pytest.raises(testing.CaseFailed, match=r"answers\[\"a.9/b\"\].*never used"):
        testing.run(workflow, [1], {"a/b": {"output": 1}, "a.9/b": {"output": 1}})


@pytest.mark.parametrize(
    ("place", "advice"), [("writer", 'Did you mean "desk/writer"'), ("desk", '"desk/writer", "desk/critic"')]
)
def test_an_answer_at_the_wrong_depth_is_told_where_it_belongs(place, advice):
    with pytest.raises(Invalid, match=advice):
        testing.run(flow("{desk: {kind: team, members: {writer: {}, critic: {}}}}"), answers={place: "never"})


def test_a_wait_for_a_date_counts_from_the_start_and_a_failed_run_can_be_retried():
    workflow = flow("{a: {kind: wait, until: 2030-01-02T00:00Z, next: b}, b: {kind: script, command: go}}")
    answers = {"b": [{"fail": "Down."}, {"output": "up"}]}
    result = testing.run(workflow, answers=answers, started_at="2030-01-01T00:00Z", retries=1)
    assert (result.output, result.path, result.elapsed) == ("up", ["a", "b"], 86400)


def test_forks_merge_unless_the_case_says_that_they_conflict():
    nodes = """
    both:
      kind: map
      items: [1, 2]
      each: {kind: agent, prompt: Go., workspace: write}
      on_failure: {merge_conflict: stuck}
      next: done
    done: {kind: exit, input: ["{{ workspace.files }}", "{{ workspace.lines }}"]}
    stuck: {kind: exit, input: "{{ input.error.message }}"}
    """
    workflow = flow(nodes, workspace={"repo": "/src"})
    answers = {"both": [{"output": 1, "changes": ["b"]}, {"output": 2, "changes": {"a": {"deleted": 3}}}]}
    assert testing.run(workflow, answers=answers).output == [["a", "b"], 5]
    assert testing.run(workflow, answers=answers | {"both#workspace": {"fail": "In a."}}).output == "In a."


def test_a_child_can_be_replaced_and_one_that_is_missing_is_named():
    stub = {"name": "review", "nodes": {"a": {"kind": "exit", "input": {"text": "Stub", "approved": True}}}}
    answers = {
        "plan": {"output": {"questions": ["a"]}},
        "investigate": {"output": {"answer": "b", "sources": []}},
    }
    result = testing.run(ROOT / "workflows/research.yaml", {"topic": "t"}, answers, children=[stub])
    assert result.output["memo"] == "Stub"
    with pytest.raises(Invalid, match='"other" was not found'):
        testing.run(flow("{a: {kind: workflow, workflow: other}}"))


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (ROOT / "docs/testing.md").read_text().partition("## The plan")[2]
    monkeypatch.chdir(ROOT)
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, {})
    [case] = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "a.test.yaml").write_text(f"workflow: {ROOT / 'workflows/support-triage.yaml'}\n{case}")
    assert testing.cases(tmp_path)[0].check().status == "completed"
