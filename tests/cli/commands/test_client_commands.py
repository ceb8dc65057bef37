import asyncio
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from turnout.cli.main import main

ECHO = "name: echo\nnodes:\n  same: {kind: transform}\n"
ASK = "name: ask\nnodes:\n  ask: {kind: agent, prompt: '{{ input }}', output_schema: {type: object}}\n"
WIDE = """
name: wide
nodes:
  all:
    kind: map
    join: collect
    each:
      nodes:
        pick: {kind: condition, cases: [{when: "{{ input % 100 == 7 }}", next: bad}]}
        bad: {kind: exit, fail: "Item {{ input }} is bad."}
"""
STEERING = "\x1b]0;title\x07\x9b2J\r\u202e[bold]"


def calling(name, child):
    return f"name: {name}\nnodes:\n  call: {{kind: workflow, workflow: {child}}}\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            Path(f"{name}.yaml").write_text(text)

    write(echo=ECHO, ask=ASK)
    return write


def invoke(line, exit_code=0, **options):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **options)
    assert result.exit_code == exit_code, result.output
    return result


@pytest.fixture
def cli(server_url, admin_token, files):
    env = {"TURNOUT_URL": server_url, "TURNOUT_TOKEN": admin_token}
    return lambda *line, **options: asyncio.to_thread(invoke, *line, env=env, **options)


async def records(cli, line):
    return json.loads((await cli(f"{line} --json")).stdout)


def output_and_imports(line, **env):
    command = [sys.executable, "-X", "importtime", "-m", "turnout", *shlex.split(line)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env, check=True)
    return done.stdout, {line.split()[-1] for line in done.stderr.splitlines() if line}


def test_help_imports_nothing_but_click():
    output, imported = output_and_imports("--help")
    assert "workflows" in output and "click" in imported
    assert not imported & {"asyncio", "aiohttp", "msgspec", "psycopg", "pydantic", "rich"}


async def test_a_call_to_a_running_server_imports_no_slow_library(cli, server_url, admin_token):
    run = (await cli("run echo.yaml --detach")).stdout.strip()
    slow = {"aiohttp", "jinja2", "psycopg", "pydantic", "rich", "urllib.request", "yaml"}
    for line in ("runs list", f"runs show {run}", "workflows list"):
        output, imported = await asyncio.to_thread(
            output_and_imports, line, TURNOUT_URL=server_url, TURNOUT_TOKEN=admin_token
        )
        assert "echo" in output and "turnout.client" in imported
        assert not imported & slow, line


async def test_run_prints_only_the_output_on_stdout_however_the_input_is_given(cli):
    text = '{"z": 9007199254740993, "a": "é"}'
    Path("saved.json").write_bytes(text.encode("utf-16"))
    Path("saved.yaml").write_text("z: 9007199254740993\na: é\n")
    for given in (shlex.quote(text), "@saved.json", "@saved.yaml", "-"):
        result = await cli(f"run echo.yaml --input {given}", input=text)
        assert result.stdout == '{\n  "z": 9007199254740993,\n  "a": "é"\n}\n'
        assert "✓ same" in result.stderr
    assert (await cli("run echo@1")).stdout == "{}\n"


async def test_a_wrong_call_exits_with_2_names_its_cause_and_starts_nothing(cli):
    Path("empty.yaml").touch()
    Path("comma.json").write_text('{\n"a": 1,\n}')
    for line, cause in {
        "run echo.yaml --input @empty.yaml": "empty.yaml is empty",
        "run echo.yaml --input @comma.json": "no comma after the last item",
        "run echo.yaml --input {a:1}": "line 1, column 2",
        "run echo.yaml --input NaN": "NaN",
        "run echo.yaml --input @absent.json": "Cannot read absent.json",
        "run echo.yaml --label x": "NAME=VALUE",
        "run absent.yaml": "no workflow file at absent.yaml",
        "run reserch": 'Did you mean "research"?',
        "runs show nonsense": "nonsense",
        "rnu": "'run'",
    }.items():
        assert cause in (await cli(line, 2)).stderr
    assert await records(cli, "runs list") == await records(cli, "workflows list") == []


async def test_a_name_is_the_published_workflow_or_else_an_example(cli, api):
    assert (await records(cli, "run workflows/audit.yaml --detach"))["workflow"] == "audit"
    await api.publish(ECHO.replace("echo", "audit"))
    assert (await cli("run audit --input 5")).stdout == "5\n"


async def test_children_are_found_beside_a_file_by_name_and_nothing_is_published_unless_all_can_be(
    cli, files
):
    files(top=calling("top", "middle"), other=calling("middle", "echo"), lost=calling("lost", "nowhere"))
    assert "lost.yaml:3:" in (await cli("workflows publish top.yaml lost.yaml", 2)).stderr
    assert await records(cli, "workflows list") == []
    published = await records(cli, "workflows publish top.yaml")
    assert [each["name"] for each in published] == ["echo", "middle", "top"]


def test_validate_needs_no_server_and_reports_every_file(files):
    assert invoke("workflows validate echo.yaml").stdout == "echo.yaml: echo is valid.\n"
    files(a=calling("a", "b"), b=calling("b", "a"), echo=ECHO.replace("kind", "knid"), twin=ASK)
    problems = invoke("workflows validate .", 1).stderr
    for expected in ("b.yaml:3:", "a -> b -> a", "echo.yaml:3:", "also that of ask.yaml"):
        assert expected in problems


async def test_work_is_done_by_hand_and_a_failed_run_is_retried(cli):
    run = (await cli("run ask.yaml --detach --label team=a")).stdout.strip()
    assert "ask: No agent has claimed it" in (await cli(f"runs show {run}")).stdout
    held = await records(cli, "work claim --worker reviewer-1")
    await cli("work claim", 1)
    assert held["id"] in (await cli("work list --status claimed")).stdout
    await cli(f"work fail {held['id']} --token={held['token']} --error Offline. --no-retry")
    assert f"turnout runs retry {run}" in (await cli(f"runs watch {run}", 1)).stderr
    assert run in (await cli("runs list --status failed --label team=a")).stdout

    await cli(f"runs retry {run}")
    [waiting] = await records(cli, "work list")
    held = await records(cli, f"work claim {waiting['id']} --lease 100")
    mine = f"{held['id']} --token={held['token']}"
    assert (await records(cli, f"work renew {mine} --lease 200"))["lease_seconds"] == 200
    assert "$:" in (await cli(f"work submit {mine} --output 1", 2)).stderr
    await cli(f"work submit {mine} --output {{}}")
    shown = (await cli(f"runs show {run}")).stdout
    assert "2 attempts" in shown and "work_failed: Offline." in shown
    await cli(f"runs cancel {run}", 1)


async def test_text_from_runs_cannot_steer_a_terminal(cli, api):
    await api.publish(ASK)
    run = await api.start("ask", STEERING, labels={"note": STEERING})
    results = [await cli("work list"), await cli(f"work claim --worker '{STEERING}' --lease 60 --json")]
    held = json.loads(results[1].stdout)
    assert held["prompt"] == STEERING
    await api.fail(held["id"], held["token"], STEERING, retryable=False)
    results += [
        await cli(f"runs show {run.id}", color=True),
        await cli(f"runs watch {run.id}", 1, color=True),
    ]
    for result in results:
        assert "[bold]" in result.output
        assert not [part for part in ("\x1b]", "\x07", "\x9b", "\r", "\u202e") if part in result.output]


async def test_a_wide_map_is_drawn_as_its_failed_children_and_a_count(cli, api):
    await api.publish(WIDE)
    run = await api.wait((await api.start("wide", list(range(800)))).id)
    shown = (await cli(f"runs show {run.id}")).stdout
    assert "792 of 800 done, 8 failed" in shown and "… 795 more" in shown
    assert shown.count("is bad.") == 5 and len(shown.splitlines()) < 30


async def test_a_command_gets_the_work_without_any_token_and_its_failures_are_attempts(cli, api, admin_token):
    await api.publish(ASK.replace("kind: agent", "kind: agent, context: {fresh: true}, retry: {delay: 0}"))
    run = await api.start("ask", "Hello.")
    command = "env > env; test -e tried || { touch tried; echo Not yet. >&2; exit 3; }; cat"
    await cli(f"agent --run {run.id} --exec '{command}'")
    work = await api.result(run.id)
    assert (work["prompt"], work["last_error"]) == ("Hello.", "The command exited with code 3.\nNot yet.")
    assert "token" not in work and admin_token not in Path("env").read_text()


async def test_a_token_is_created_listed_and_revoked(cli):
    made = await records(cli, "tokens create reviewer-1 --role agent --queue reviews")
    listed = (await cli("tokens list")).stdout
    assert made["id"] in listed and "reviews" in listed and made["token"] not in listed
    await cli(f"tokens revoke {made['id']}")
    assert made["id"] not in (await cli("tokens list")).stdout


def test_tokens_show_reads_the_data_folder(tmp_path):
    env = {"TURNOUT_DATA_DIR": str(tmp_path), "TURNOUT_ADMIN_TOKEN": None}
    (tmp_path / "agent.token").write_text("secret\n")
    assert invoke("tokens show --agent", env=env).stdout == "secret\n"
    assert "turnout serve" in invoke("tokens show", 1, env=env).stderr


async def test_run_mentions_a_kept_draft_and_the_new_name_of_a_renamed_workflow(cli, api):
    await api.publish(ECHO)
    await api.save_draft("echo", ECHO + "title: Mine\n", 1)
    assert "unpublished draft" in (await cli("run echo.yaml")).stderr
    await api.update_workflow("echo", name="audit")
    await api.update_workflow("audit", name="mirror")
    assert 'renamed to "mirror"' in (await cli("run audit", 2)).stderr


async def test_a_value_is_read_as_utf_8_where_the_locale_could_not_decode_it(cli):
    as_python_reads_it = '"é"'.encode().decode("ascii", "surrogateescape")
    assert (await cli(f"run echo.yaml --input '{as_python_reads_it}'")).stdout == '"é"\n'


async def test_a_map_counts_its_cancelled_children_apart_from_its_failed_ones(cli, api):
    each = {"kind": "agent", "prompt": "Go."}
    await api.publish({"name": "fan", "nodes": {"all": {"kind": "map", "each": each}}})
    run = await api.start("fan", [1, 2, 3])
    for _ in range(2):
        [claim] = await api.claim()
        await api.fail(claim.id, claim.token, "Bad row.", retryable=False)
        assert "0 of 3 done, 1 failed, 2 cancelled" in (await cli(f"runs show {run.id}")).stdout
        await api.retry(run.id)
