import asyncio
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.service import eventually
from turnout import testing
from turnout.cli.main import main
from turnout.definition.loader import read_data

CHILD = """
name: child
nodes:
  talk: {kind: team, members: {x: {}, y: {}}, output: "{{ output.results }}"}
"""
FLOW = """
name: flow
nodes:
  write:
    kind: agent
    prompt: Go.
    retry: {attempts: 2, delay: 0}
    output: "{{ output.text }}"
    next: {good: each, bad: write}
  each: {kind: map, items: [1, 2], join: collect, each: {kind: agent, prompt: Go.}, next: call}
  call: {kind: workflow, workflow: child, next: ask}
  ask: {kind: human, prompt: Well?, next: late}
  late: {kind: human, prompt: Well?, deadline: 1h, on_failure: hear, next: hear}
  hear:
    kind: wait
    signal: go
    output: ["{{ output }}", "{{ nodes.write }}", "{{ nodes.each }}", "{{ nodes.call }}", "{{ nodes.ask }}"]
"""
RACE = """
name: race
nodes:
  both:
    kind: parallel
    branches:
      fails: {kind: agent, prompt: Go., retry: {attempts: 1}}
      goes-on: {nodes: {a: {kind: agent, prompt: Go., next: b}, b: {kind: agent, prompt: Go.}}}
"""


@pytest.fixture
def turnout(server_url, admin_token, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"TURNOUT_URL": server_url, "TURNOUT_TOKEN": admin_token})

    async def call(line, exit_code=0):
        result = await asyncio.to_thread(runner.invoke, main, line.split(), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return call


async def do(api, output=None, error=None, **options):
    [held] = await api.claim(wait=30)
    await (
        api.fail(held.id, held.token, error, **options) if error else api.submit(held.id, held.token, output)
    )


async def test_a_real_run_becomes_a_case_that_passes_until_the_workflow_changes(api, turnout, clock):
    async def at(node):
        return (await api.get_run(run.id)).waiting_on.node == node

    Path("child.yaml").write_text(CHILD)
    Path("flow.yaml").write_text(FLOW)
    await api.publish_all([CHILD, FLOW])
    run = await api.start("flow", {"text": "no: 1e3\n  {{ indented }}"})
    assert "is running" in (await turnout(f"runs save-case {run.id}", 1)).stderr
    await do(api, error="Busy.", counted=False, retry_after=0)
    await do(api, error="Broken.", retryable=False)
    await api.retry(run.id)
    await do(api, {"outcome": "bad", "text": "First"})
    await do(api, error="Again.")
    await do(api, {"outcome": "good", "text": "Second"})
    await do(api, 1)
    await do(api, error="No.", retryable=False)
    await do(api, {"result": "Asked", "posts": [{"text": "Well?", "mentions": ["y"]}]})
    await do(api, {"result": "Answered"})
    await api.answer((await api.get_run(run.id)).waiting_on.work_id, {"note": "Fine"})
    clock.advance(3601)
    await eventually(lambda: at("hear"))
    await api.signal(run.id, "go", 7)

    await turnout(f"runs save-case {run.id} -o flow.real.test.yaml")
    assert "exists" in (await turnout(f"runs save-case {run.id} -o flow.real.test.yaml", 1)).stderr
    [case] = testing.cases(".")
    assert case.check().output[:2] == [7, "Second"]
    [saved] = read_data(Path("flow.real.test.yaml").read_text())["cases"].values()
    assert saved["expect"]["output"][2][0] == {
        "run_id": "<any>",
        "input": 1,
        "status": "completed",
        "output": 1,
        "error": None,
    }
    Path("flow.yaml").write_text(FLOW.replace("output.text", "output.outcome"))
    assert 'expected "Second", but it is "good"' in (await turnout("workflows test", 1)).stdout

    Path("child.yaml").unlink()
    by_name, by_file = [
        (await turnout(f"workflows plan {each} --json")).stdout for each in ("flow@1", "flow.yaml")
    ]
    assert json.loads(by_name)["steps"] == json.loads(by_file)["steps"]
    assert "runs child@1" in (await turnout("workflows plan flow")).stdout


async def test_a_run_whose_course_was_a_race_keeps_its_timing_and_one_that_cannot_pass_says_so(api, turnout):
    await api.publish(RACE)
    run = await api.start("race")
    fails, may_reopen = await api.claim(limit=2)
    await api.submit(may_reopen.id, may_reopen.token, 1)
    await api.fail(fails.id, fails.token, "Too late.")
    [saved] = read_data((await turnout(f"runs save-case {run.id}")).stdout)["cases"].values()
    assert saved["answers"]["both/fails"]["after"] > saved["answers"]["both/goes-on/a"]["after"]
    assert saved["answers"]["both/goes-on/b"] == "never"

    run = await api.start("race")
    await api.cancel((await api.claim())[0].run_id)
    assert "does not pass" in (await turnout(f"runs save-case {run.id}", 1)).stderr
