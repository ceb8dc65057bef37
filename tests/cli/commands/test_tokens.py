"""The tokens in the data folder: who may use them, and how they are replaced."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.cli.commands.test_answer import answer_in_a_terminal, start
from tests.cli.commands.test_client_commands import invoke
from turnout.discovery import advertised
from turnout.errors import Invalid
from turnout.settings import Settings

ASK = {"kind": "human", "prompt": "Well?"}


@pytest.fixture
async def settings(service, server_url, tmp_path):
    settings = replace(Settings.from_environment(), data_dir=tmp_path / "data", admin_token=None)
    await service.tokens.bootstrap(settings)
    with advertised(settings, server_url, temporary=False):
        yield settings


@pytest.fixture
def env(settings, server_url):
    return {"TURNOUT_DATA_DIR": str(settings.data_dir), "TURNOUT_URL": server_url, "TURNOUT_TOKEN": ""}


@pytest.fixture
def cli(env):
    return lambda *line, **more: asyncio.to_thread(invoke, *line, env=env | more)


async def test_the_admin_token_that_is_found_answers_only_in_a_terminal(api, cli, env, settings, server_url):
    run = await start(api, ask=ASK)
    id, admin = run.waiting_on.work_id, settings.token_file("admin").read_text()
    for more in ({}, {"TURNOUT_ADMIN_TOKEN": admin}):
        refused = await cli(f"work answer {id} --output {{}}", 1, **more)
        assert f"{server_url}/inbox?work={id}" in refused.stderr
    assert (await answer_in_a_terminal(id, ["y"], env | {"TURNOUT_LOCAL_ROLE": "agent"})).returncode == 1
    assert not (await api.get_run(run.id)).ended
    await answer_in_a_terminal(id, ["y"], env)
    assert (await api.result(run.id, timeout=10))["answers"][0]["by"] == "admin"


async def test_an_agents_program_finds_only_the_agent_token(api, env, tmp_path):
    run = await start(api, do={"kind": "agent", "prompt": "Go."})
    (program := tmp_path / "program.py").write_text(
        "import json\n"
        "from click.testing import CliRunner\n"
        "from turnout import Client\n"
        "from turnout.cli.main import main\n"
        "lines = ['tokens show', 'tokens renew', 'tokens create me --role approver', 'runs list']\n"
        "codes = [CliRunner().invoke(main, line).exit_code for line in lines]\n"
        "try:\n"
        "    Client().create_token('me', ['approver'])\n"
        "except Exception as error:\n"
        "    print(json.dumps([codes, error.code]))\n"
    )
    command = ["agent", "--run", run.id, "--exec", shlex.join([sys.executable, str(program)])]
    await asyncio.to_thread(
        subprocess.run, [sys.executable, "-m", "turnout", *command], env=os.environ | env, timeout=90
    )
    assert await api.result(run.id, timeout=10) == [[1, 1, 1, 0], "forbidden"]


@pytest.mark.parametrize("role", ["admin", "agent"])
async def test_a_revoked_token_is_renewed_without_a_restart(cli, settings, role):
    before = {each: settings.token_file(each).read_text() for each in ("admin", "agent")}
    [id] = [one["id"] for one in json.loads((await cli("tokens list --json")).stdout) if one["owner"] == role]
    assert "turnout tokens renew" in (await cli(f"tokens revoke {id}")).stderr
    assert "turnout tokens renew" in (await cli("ui", 1, TURNOUT_LOCAL_ROLE=role)).stderr

    assert f"new {role} token" in (await cli("tokens renew")).stdout
    assert "#sign-in=" in (await cli("ui", TURNOUT_LOCAL_ROLE=role)).stdout
    assert [each for each, old in before.items() if settings.token_file(each).read_text() != old] == [role]
    assert settings.token_file(role).stat().st_mode & 0o077 == 0
    await cli("ui", 1, TURNOUT_TOKEN=before[role])
    settings.token_file(role).write_text(before[role])
    await cli("ui", 1, TURNOUT_TOKEN=before[role])


async def test_a_lost_token_is_renewed_but_not_from_another_folder(cli, settings, tmp_path):
    settings.token_file("admin").unlink()
    elsewhere = {"TURNOUT_DATA_DIR": str(tmp_path / "other"), "TURNOUT_DATABASE_URL": ""}
    assert "No server runs" in (await cli("tokens renew", 1, **elsewhere)).stderr
    await cli("tokens renew")
    await cli("tokens list")


@pytest.mark.parametrize("role", ["admin", "agent"])
async def test_renewal_revokes_the_lost_token_and_no_other(api, cli, service, settings, tmp_path, role):
    second_server = replace(settings, data_dir=tmp_path / "second")
    await type(service.tokens)(service.tokens._store).bootstrap(second_server)
    others = [(await api.create_token(role, [role])).token, second_server.token_file(role).read_text()]
    count = len(json.loads((await cli("tokens list --json")).stdout))
    for _ in range(2):
        lost = settings.token_file(role).read_text()
        await cli("runs list", TURNOUT_TOKEN=lost)
        settings.token_file(role).unlink()
        await cli("tokens renew")
        await cli("runs list", 1, TURNOUT_TOKEN=lost)
    assert len(json.loads((await cli("tokens list --json")).stdout)) == count
    for token in others:
        await cli("runs list", TURNOUT_TOKEN=token)


async def test_an_owner_needs_a_name_that_can_be_seen(api):
    with pytest.raises(Invalid, match="can be seen"):
        await api.create_token(" \u200b", ["approver"])
