"""The catalog's signatures, and cells over MCP, HTTP and the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from tests.mcp.conftest import site  # noqa: F401
from turnout import task
from turnout.definition.models import Definition
from turnout.definition.signatures import signatures, stubs
from turnout.worker.attempts import StepFailed
from turnout.worker.cells.sandbox import Sandbox
from turnout.worker.cells.source import Source


class Photo(BaseModel):
    url: str = Field(description="Where it is.")
    copies: list["Photo"] = []


async def test_with_no_code_it_is_the_catalog_and_with_code_a_run(worker, site, http):  # noqa: F811
    @task(tool="ask")
    def resize(input: Photo) -> list[int] | None:
        """Halve a photo."""

    wanted = """\
class ResizePhoto(TypedDict):
    url: str
    copies: NotRequired[Sequence[ResizePhoto]]
async def resize(*, url: str, copies: Sequence[ResizePhoto] = ...) -> list[int] | None
    # Halve a photo.
    # url: Where it is.
    # A person must approve each call."""
    async with worker(), site.http() as agent:
        assert wanted in (await agent.call("cell"))["catalog"]
        assert wanted in (await http.post("/v1/cells", json={})).json()["text"]
        found = (await http.get("/v1/cells/catalog", params={"search": "HALVE"})).json()["tools"]
        assert [tool["name"] for tool in found] == ["resize"]
        assert (await http.get("/v1/runs")).json()["items"] == []

        assert (await agent.call("cell", code="return input + 1", input=1))["run"]["output"] == 2
        wrong = await agent.call("cell", code="await resize()")
        assert "line 1, column 7" in wrong["run"]["error"]["message"] and "Mend the code" in wrong["next"]
        waiting = await agent.call("cell", code="await resize(url='a')")
        assert "never answer in their place" in waiting["next"] and "wait_for_run" in waiting["next"]
        ran, again = [
            (await http.post("/v1/cells", json={"code": "return 1", "key": "k"})).json() for _ in "12"
        ]
        assert (ran["output"], ran["id"]) == (1, again["id"])


ODD_KEYS = {"properties": {"from": {"type": "string"}, "list": {"type": "array"}, "a'\n": {"const": "'\n"}}}
CONTRACTS = [
    (None, ["1", "a=1", ""], []),
    ({"type": "string"}, ["'a'"], ["1", "", "input='a'"]),
    ({"type": "object", "required": ["self"]}, ["self=1, other=2"], ["other=2"]),
    ({"properties": {"n": {"type": ["number", "null"]}}}, ["", "n=1", "n=None"], ["n='1'", "m=1"]),
    (
        {"properties": {"more": {"enum": ["a", 1]}}, "additionalProperties": True},
        ["more=1, x=2"],
        ["more='b'"],
    ),
    ({"type": "array", "items": {"type": "string"}}, ["['a']", "[]"], ["'a'", "[1]"]),
    (ODD_KEYS, ["{'from': 'a', 'list': []}"], ["{'from': 1}", "{'list': 1}"]),
    (Photo.model_json_schema(), ["url='a', copies=[{'url': 'b'}]"], ["url='a', copies=[{'url': 1}]"]),
    (
        {"$ref": "#/$defs/a", "$defs": {"a": {"type": "array", "items": {"$ref": "#/$defs/a"}}}},
        ["[[[]]]"],
        ["[1]"],
    ),
]


async def test_the_check_takes_what_a_contract_takes_and_refuses_plain_mistakes():
    nodes = {"a": {"kind": "transform"}}
    tools = [
        (f"box.t{at}", Definition.model_validate({"name": "a", "input_schema": schema, "nodes": nodes}))
        for at, (schema, _, _) in enumerate(CONTRACTS)
    ]
    calls = [
        (f"await box.t{at}({arguments})", arguments in wrong)
        for at, (_, right, wrong) in enumerate(CONTRACTS)
        for arguments in right + wrong
    ]
    sandbox = Sandbox(1)
    await sandbox.open()
    try:
        with pytest.raises(StepFailed) as refused:
            await sandbox.check(
                Source("\n".join(call for call, _ in calls)), stubs(signatures(tools), []), {}
            )
    finally:
        await sandbox.close()
    found = {calls[one["line"] - 1][0] for one in refused.value.details["diagnostics"]}
    assert found == {call for call, is_wrong in calls if is_wrong}


def test_the_command_runs_a_file_with_no_server(cluster):
    (cluster.folder / "twice.py").write_bytes(
        b"\xef\xbb\xbffor _ in range(2):\r\n\tawait step(input)\r\nreturn 7\r\n"
    )
    arguments = [
        "cell",
        "twice.py",
        "--input",
        '"a"',
        "--import",
        Path(__file__).with_name("counted_tools.py"),
    ]
    ran = subprocess.run(
        [sys.executable, "-m", "turnout", *arguments],
        cwd=cluster.folder,
        env=cluster.env,
        capture_output=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == 7 and (cluster.folder / "entered").read_text() == "a\na\n"
