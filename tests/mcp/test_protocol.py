import json
import subprocess
import sys

import httpx2
import jsonschema
import pytest

from turnout.definition.loader import load

ASK = "{name: ask, nodes: {ask: {kind: agent, prompt: Answer.}}}"

INTERLOCK_ARGUMENTS = {
    "list_workflows": "",
    "get_workflow": "id",
    "create_workflow": "name description? definition?",
    "update_workflow": "id name? description? draft? draftRevision?",
    "publish_workflow": "id",
    "start_run": "workflowId input version?",
    "get_run": "id",
    "cancel_run": "id",
    "list_work": "runId?",
    "claim_work": "workId workerId freshContext? tools? skills? leaseSeconds?",
    "renew_claim": "workId token leaseSeconds?",
    "submit_result": "workId token output",
    "fail_work": "workId token error",
}


def parts(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for part in inner + ([schema["items"]] if "items" in schema else []):
        yield from parts(part)


async def test_the_tool_list_has_interlocks_arguments_in_schemas_that_every_harness_takes(site):
    async with site.http() as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}

    for name, arguments in INTERLOCK_ARGUMENTS.items():
        schema = tools[name].input_schema
        assert set(arguments.replace("?", "").split()) <= set(schema["properties"]), name
        assert set(schema["required"]) <= set(arguments.split()), name
    assert {"claim_next", "wait_for_run", "list_runs", "retry_run", "validate_workflow"} < set(tools)
    for tool in tools.values():
        schema = tool.input_schema
        jsonschema.Draft202012Validator.check_schema(schema)
        assert tool.description and schema["type"] == "object" and "anyOf" not in schema
        for part in parts(schema):
            assert not part.keys() & {"$defs", "$ref", "oneOf", "allOf"}, tool.name
            assert isinstance(part.get("type", ""), str), tool.name
            assert part.get("type") != "array" or "items" in part, tool.name
        assert all("type" in one or "anyOf" in one for one in schema["properties"].values()), tool.name


async def test_a_wrong_argument_gets_a_message_that_says_how_to_correct_it(site):
    await site.publish(ASK)
    cases = [
        ("start_run", {"workflow_id": "ask"}, ['Did you mean "workflowId"?', "start_run(workflowId, input?"]),
        ("start_run", {"workflowId": "aks"}, ['Did you mean "ask"?']),
        ("start_run", {"workflowId": "a\0"}, ["$.workflowId"]),
        ("start_runs", {}, ['Did you mean "start_run"?']),
        ("get_run", {"id": "latest"}, ["run_not_found", "latest"]),
        ("list_runs", {"status": "done"}, ["$.status", "completed"]),
        ("claim_next", {"waitSeconds": 600}, ["$.waitSeconds", "60"]),
        ("claim_next", {"tools": "web"}, ["$.tools", "array"]),
        ("submit_result", {"workId": "w", "token": "t"}, ["output", "required"]),
        (
            "submit_result",
            {"workId": "w", "token": "t", "output": 1, "claimNext": True},
            ["$.claimNext", "object"],
        ),
    ]
    async with site.http() as agent:
        for tool, arguments, expected in cases:
            text = await agent.refusal(tool, **arguments)
            assert all(words in text for words in expected), text


async def test_arguments_may_be_null_or_json_text(site):
    await site.publish(ASK)
    async with site.http() as agent:
        await agent.call("start_run", workflowId="ask", version="1", key=None)
        found = await agent.call("claim_next", workerId="7", tools='["web"]', freshContext="true", runId=None)
        done = await agent.submit(found["claim"], 1, claimNext='{"waitSeconds": 0, "queue": null}')
    assert (found["claim"]["workerId"], done["accepted"], done["claim"]) == ("7", True, None)


async def test_roles_and_queues_hold_as_over_http(site):
    await site.publish(ASK)
    async with site.http("viewer") as viewer, site.http("app") as app, site.http(queues=["other"]) as agent:
        run = (await app.call("start_run", workflowId="ask"))["run"]
        [work] = (await viewer.call("list_work"))["work"]
        refusals = [
            await viewer.refusal("start_run", workflowId="ask"),
            await viewer.refusal("create_workflow", name="new"),
            await app.refusal("claim_next"),
            await agent.refusal("cancel_run", id=run["id"]),
            await agent.refusal("claim_next", queue="default"),
            await agent.refusal("publish_workflow", id="ask"),
        ]
        assert "only for the queues other" in await agent.refusal("claim_work", workId=work["id"])
    assert [text.partition(":")[0] for text in refusals] == ["forbidden"] * 6


async def test_the_endpoint_is_behind_the_gate(site, admin_token):
    token = {"Authorization": f"Bearer {admin_token}"}
    tries = [{}, {**token, "Origin": "http://example.test"}, {**token, "Host": "example.test"}, token]
    async with httpx2.AsyncClient(trust_env=False, verify=False) as http:
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        replies = [await http.post(f"{site.url}/mcp", json=ping, headers=headers) for headers in tries]
    assert [reply.status_code for reply in replies] == [401, 403, 403, 200]


async def test_the_guides_example_is_sound_and_fits_the_schema(site):
    async with site.http() as agent:
        listed = (await agent.client.list_resources()).resources
        texts = {one.uri: (await agent.client.read_resource(one.uri)).contents[0].text for one in listed}
        assert (await agent.call("validate_workflow"))["guide"] == texts["turnout://guide"]
    example = texts["turnout://guide"].split("```yaml")[1].split("```")[0]
    jsonschema.validate(load(example).data, json.loads(texts["turnout://schema"]))


@pytest.mark.heavy
def test_a_server_does_not_load_the_sdk_until_it_is_called():
    code = "import sys, turnout.api.server, turnout.cli.commands.work.mcp; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
