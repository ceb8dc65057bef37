"""Logs, messages, usage and workspaces from the command line."""

import asyncio
import json
import subprocess

import pytest

from tests.api.routes.test_messages import TEAM
from tests.cli.commands.test_client_commands import STEERING, invoke
from tests.support.service import eventually
from tests.support.worker import working

ASK = {"kind": "agent", "prompt": "Go.", "retry": {"delay": 0}}


@pytest.fixture
def cli(server_url, admin_token):
    env = {"TURNOUT_URL": server_url, "TURNOUT_TOKEN": admin_token}
    return lambda *line, **options: asyncio.to_thread(invoke, *line, env=env, **options)


async def start(api, nodes, **fields):
    await api.publish({"name": "flow", "nodes": nodes, **fields})
    return await api.start("flow")


async def test_a_runs_logs_are_followed_under_headings_and_cannot_steer_the_terminal(api, cli):
    run = await start(api, {"both": {"kind": "parallel", "branches": {"left": ASK, "right": ASK}}})
    assert "Nothing has been logged" in (await cli(f"runs log {run.id}")).stderr
    following = asyncio.create_task(cli(f"runs log {run.id} --follow"))
    claims = await api.claim("agent-1", limit=2)
    for held in claims:
        await api.append_log(held.id, held.token, f"{held.node} says {STEERING}")
        await api.submit(held.id, held.token, None)
    for printed in ((await following).stdout, (await cli(f"runs log {run.id}")).stdout):
        assert not set(printed) & set("\x1b\x07\x9b\r\u202e")
        for held in claims:
            assert f"── {held.node} {held.id}, attempt 1 by agent-1\n{held.node} says \\u001b" in printed
    assert json.loads((await cli(f"runs log {held.id} --json")).stdout)["text"].endswith(STEERING)
    assert "has no step 99" in (await cli(f"runs log {run.id}.99", 2)).stderr
    assert "There is no run" in (await cli("runs log nothing --follow", 2)).stderr


async def test_a_budget_is_spent_shown_and_raised(api, cli):
    nodes = {"first": {**ASK, "profile": ["big", "small"], "next": "second"}, "second": ASK}
    run = await start(api, nodes, limits={"tokens": 100, "cost_usd": 1})
    await cli("work claim", 1)

    async def claim():
        held = json.loads((await cli("work claim --profile small --wait 30 --json")).stdout)
        return f"{held['id']} --token={held['token']}"

    await cli(f"work fail {await claim()} --error Busy --uncounted --retry-after 0")
    held = await claim()
    assert "--usage is not valid" in (await cli(f"work submit {held} --output 1 --usage [1]", 2)).stderr
    usage = json.dumps({"model": "m", "input_tokens": 150, "output_tokens": 50, "cost_usd": 0.004})
    await cli(f"work submit {held} --output 1 --usage '{usage}'")

    total = "tokens at least 200 (limit 100), cost at least $0.004 (limit $1.00); 2 agent attempts"
    assert total in (await cli(f"runs watch {run.id}", 1)).stderr
    shown = (await cli(f"runs show {run.id}")).stdout
    for told in (total, "attempt 1 (not counted)", "attempt 1: m, tokens 200, cost $0.004", "limit_exceeded"):
        assert told in shown
    await cli(f"runs retry {run.id} --cost-usd nan", 2)
    await cli(f"runs retry {run.id} --tokens 1000 --cost-usd 2")
    listed = (await cli(f"runs usage {run.id}")).stdout
    assert "(limit 1,000)" in listed
    assert "(limit $2.00)" in listed
    assert ["m", "1", "150", "unknown", "50", "$0.004"] in [line.split() for line in listed.splitlines()]


async def test_a_person_takes_part_in_a_team(api, cli):
    run = await start(api, {"team": TEAM})
    assert "desk, review" in (await cli(f"messages team {run.id}")).stdout
    assert "which is posting" in (await cli(f"messages send {run.id} Hello", 2)).stderr
    text = "Shorter.\x1b[2J\n2. critic"
    await cli(f"messages send {run.id} - --as editor --mention writer", input=text)
    for line in (f"messages list {run.id}", "messages inbox writer"):
        heading, *body = (await cli(line)).stdout.splitlines()
        assert heading.startswith("1. editor #desk @writer")
        assert body == ["    Shorter.\\u001b[2J", "    2. critic"]
    await api.cancel(run.id)
    assert "team got a message from admin-1" in (await cli(f"runs watch {run.id}", 1)).stderr


async def test_a_workspace_is_shown_and_an_answer_is_bound_to_its_commit(service, api, cli, tmp_path):
    repo = tmp_path / "repo"
    who = ["-c", "user.name=owner", "-c", "user.email=owner@example.com"]
    for command in (["init", repo], [*who, "-C", repo, "commit", "--allow-empty", "-m", "First"]):
        await asyncio.to_thread(subprocess.run, ["git", *command], check=True, capture_output=True)
    edit = {"kind": "script", "workspace": "write", "command": "echo 1 | tee new.txt", "next": "ok"}
    run = await start(
        api, {"edit": edit, "ok": {"kind": "human", "prompt": "Fine?"}}, workspace={"repo": str(repo)}
    )
    await api.put_project("demo")
    later = json.loads((await cli(f"run flow --after {run.id} --project demo --detach --json")).stdout)
    assert (later["waiting_on"]["reason"], later["labels"]) == ("after", {"project": "demo"})
    await api.cancel(later["id"])

    async def question():
        return await anext(api.work(kind="human"), None)

    async with working(service, tmp_path):
        work = await eventually(question)
    place, answer = work.workspace, f"work answer {work.id} --output {{}}"
    shown = (await cli(f"runs show {run.id}")).stdout
    for told in (place.branch, f"{place.commit} (from {place.base[:10]})", f"made {place.commit[:10]}"):
        assert told in shown
    assert place.commit in (await cli(f"{answer} --commit {place.base}", 1)).stderr
    await cli(f"{answer} --input-digest other", 1)
    await cli(f"{answer} --commit {place.commit[:10]} --input-digest {work.input_digest}")
    watched = (await cli(f"runs watch {run.id}")).stderr
    assert f"Branch: {place.branch}" in watched
    assert "#workspace" not in shown + watched
