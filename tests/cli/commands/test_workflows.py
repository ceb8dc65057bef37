import asyncio
import json

import pytest
from click.testing import CliRunner

from turnout.cli.main import main

CHILD = "# Kept.\r\nname: child\r\nnodes:\r\n  say: {kind: transform}\r\n"
PARENT = "name: parent\nnodes:\n  call: {kind: workflow, workflow: child}\n"


@pytest.fixture
def workflows(server_url, admin_token, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "child.yaml").write_bytes(CHILD.encode())
    (tmp_path / "parent.yaml").write_text(PARENT)
    runner = CliRunner(env={"TURNOUT_URL": server_url, "TURNOUT_TOKEN": admin_token})

    async def call(line, exit_code=0):
        result = await asyncio.to_thread(
            runner.invoke, main, ["workflows", *line.split()], catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return result

    return call


async def test_a_draft_goes_out_to_a_file_and_back_and_is_published(workflows, tmp_path):
    assert (await workflows("publish parent.yaml")).stdout == "child@1 published\nparent@1 published\n"
    shown = (await workflows("draft show child")).stdout_bytes
    assert shown == CHILD.encode()

    (tmp_path / "edit.txt").write_bytes(shown + b"titel: Mine\r\n")
    assert "line 5:" in (await workflows("draft save child edit.txt")).stderr
    (tmp_path / "edit.txt").write_bytes(shown + b"title: Mine\r\n")
    assert "--revision 2" in (await workflows("draft save child edit.txt", 1)).stderr
    await workflows("draft save child edit.txt --revision 2")

    assert "unpublished draft" in (await workflows("publish child.yaml")).stderr
    assert (await workflows("diff child")).stdout.endswith("\n+title: Mine\n")
    assert (await workflows("draft publish child")).stdout == "child@2 published\n"
    assert "not a version" in (await workflows("diff child latest", 2)).stderr


async def test_workflows_are_renamed_archived_and_carried_in_a_file(workflows, tmp_path):
    async def listed(arguments=""):
        return [each["name"] for each in json.loads((await workflows(f"list --json {arguments}")).stdout)]

    await workflows("publish parent.yaml")
    await workflows("rename child leaf")
    assert (await workflows("show leaf")).stdout_bytes == CHILD.replace("child", "leaf").encode()
    await workflows("clone leaf@1 leaf-2")
    await workflows("archive leaf")
    assert (await listed("LEAF"), await listed("--archived")) == (["leaf-2"], ["leaf"])
    await workflows("restore leaf")
    await workflows("draft discard leaf-2 --revision 1")
    assert await listed() == ["leaf", "parent"]

    (tmp_path / "export.json").write_text((await workflows("export parent")).stdout)
    assert (await workflows("import export.json")).stdout == "leaf@1 unchanged\nparent@1 unchanged\n"
    assert "workflows publish" in (await workflows("import parent.yaml", 2)).stderr
