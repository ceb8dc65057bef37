"""What an agent is told about runs that wait for something that it cannot give."""

import json

from turnout.definition.model.kinds import MODELS

WAITS = {
    "a person's answer": {"kind": "human", "prompt": "Well?"},
    "a signal": {"kind": "wait", "signal": "go"},
    "a timer": {"kind": "wait", "duration": "1h"},
}


async def start(site, agent, node):
    await site.publish(json.dumps({"name": "flow", "nodes": {"only": node}}).encode())
    return (await agent.call("start_run", workflowId="flow"))["run"]["id"]


async def test_an_empty_work_list_says_what_is_awaited_however_deep(site):
    async with site.http() as agent:
        for awaited, node in WAITS.items():
            for outer in (node, {"kind": "parallel", "branches": {"inner": node}}):
                listed = await agent.call("list_work", runId=await start(site, agent, outer))
                assert (listed["work"], f"waits for {awaited}" in listed["next"]) == ([], True)


async def test_an_agent_is_given_a_link_for_the_person_and_no_command(site):
    ask = WAITS["a person's answer"]
    async with site.http() as agent:
        for node in (ask, {"kind": "parallel", "branches": {"inner": ask}}):
            run = await start(site, agent, node)
            waiting = (await site.service.runs.get(run)).waiting_on
            link = f"<{site.url}/inbox?work={(waiting.below or waiting).work_id}>"
            for told in (
                await agent.call("get_run", id=run),
                await agent.call("claim_next", runId=run, waitSeconds=0),
            ):
                assert link in told["next"] and "work answer" not in json.dumps(told)
        assert "work answer" not in json.dumps(await agent.call("list_runs"))


async def test_no_tool_finishes_human_work_even_with_an_admins_token(site):
    async with site.http("admin") as agent:
        run = await start(site, agent, WAITS["a person's answer"])
        work = (await site.service.runs.get(run)).waiting_on.work_id
        assert (await agent.call("claim_next", runId=run, waitSeconds=0))["claim"] is None
        assert "for a person" in await agent.refusal("claim_work", workId=work)
        await agent.refusal("submit_result", workId=work, token=" ", output={})
        await agent.refusal("fail_work", workId=work, token=" ", error="No.")
    assert (await site.service.runs.get(run)).waiting_on.reason == "human"


async def test_the_guide_has_every_kind(site):
    async with site.http() as agent:
        guide = (await agent.call("validate_workflow"))["guide"]
    assert [kind for kind in MODELS if f"\n| `{kind}` |" not in guide] == []
