import json

ASK = "{name: ask, input_schema: {type: object}, nodes: {ask: {kind: agent, prompt: Answer.}}}"


def interlock(node):
    return {
        "nodes": [
            {"id": "in", "label": "In", "kind": "entry"},
            {"id": "do", "label": "Do", **node},
            {"id": "out", "label": "Out", "kind": "exit"},
        ],
        "edges": [{"id": "a", "source": "in", "target": "do"}, {"id": "b", "source": "do", "target": "out"}],
    }


async def test_an_agent_drafts_mends_and_publishes_a_workflow(site):
    broken = {"nodes": {"ask": {"kind": "agent", "promt": "Answer."}}}
    async with site.http("admin") as agent:
        made = await agent.call("create_workflow", name="Ask", description="Asks.", definition=broken)
        assert (made["name"], made["title"], made["latestVersion"]) == ("ask", "Ask", 0)
        assert 'Did you mean "prompt"?' in made["problems"][0]
        assert (await agent.call("validate_workflow", id="ask"))["problems"] == made["problems"]
        assert "only a draft" in await agent.refusal("start_run", workflowId="ask")
        assert "promt" in await agent.refusal("publish_workflow", id="ask")
        assert (await agent.call("validate_workflow", definition=ASK))["valid"] is True

        edit = {"id": made["id"], "draftRevision": made["draftRevision"]}
        assert "draftRevision" in await agent.refusal("update_workflow", id="ask", draft=ASK)
        assert "problems" not in await agent.call("update_workflow", **edit, draft=f"# Kept.\n{ASK}")
        assert "stale_revision" in await agent.refusal("update_workflow", **edit, draft=broken)
        await agent.call("update_workflow", id="ask", name="ask-once", description="Asks once.")
        assert (await agent.call("publish_workflow", id=made["id"]))["latestVersion"] == 1

        [listed] = (await agent.call("list_workflows", search="once"))["workflows"]
        shown = await agent.call("get_workflow", id=listed["name"])
        as_text = await agent.call("get_workflow", id=listed["id"], asText=True)
    assert (shown["inputSchema"], shown["draft"]["name"]) == ({"type": "object"}, "ask-once")
    assert as_text["draftText"].startswith("# Kept.")


async def test_interlock_definitions_are_converted_and_call_children_on_this_server(site):
    child = interlock({"kind": "agent", "prompt": "Say {{ this }}.", "resources": ["printer"]})
    async with site.http("admin") as agent:
        checked = await agent.call("validate_workflow", definition=child)
        made = await agent.call("create_workflow", name="Source check", definition=json.dumps(child))
        assert checked["valid"] and '"resources" is left out' in checked["notKept"][0]
        assert '"resources" is left out' in made["notKept"][0]
        await agent.call("publish_workflow", id=made["id"])

        parent = await agent.call("create_workflow", name="All sources", description="Each of them.")
        edit = {"id": parent["id"], "draftRevision": parent["draftRevision"]}
        each = {"kind": "map", "workflowId": made["id"], "version": 1}
        missing = await agent.refusal("update_workflow", **edit, draft=interlock(each | {"workflowId": "x"}))
        assert "Create and publish the child first" in missing
        await agent.call("update_workflow", **edit, draft=interlock(each))
        published = await agent.call("publish_workflow", id=parent["id"])
        assert (published["title"], published["description"]) == ("All sources", "Each of them.")

        claim = await agent.start_and_claim(parent["id"], ["a"])
        assert claim["prompt"] == "Say {{ this }}."
        assert (await agent.submit(claim, "b"))["run"]["output"] == ["b"]


async def test_the_children_in_a_bundle_become_drafts_and_replace_nothing(site):
    def member(id, node):
        return {"id": id, "name": id, "versions": [{"version": 1, "definition": interlock(node)}]}

    bundle = {
        "format": "interlock-workflows",
        "formatVersion": 1,
        "rootId": "top",
        "workflows": [
            member("top", {"kind": "workflow", "workflowId": "middle", "version": 1}),
            member("middle", {"kind": "workflow", "workflowId": "ask", "version": 1}),
            member("ask", {"kind": "agent", "prompt": "Another."}),
        ],
    }
    await site.publish(ASK)
    async with site.http() as agent:
        notes = (await agent.call("create_workflow", name="top", definition=bundle))["notes"]
        listed = (await agent.call("list_workflows"))["workflows"]
    assert '"ask" was not stored' in notes[0] and '"middle" is stored as a draft' in notes[1]
    drafts = {one["name"]: "unpublishedChanges" in one for one in listed}
    assert drafts == {"ask": False, "middle": True, "top": True}
