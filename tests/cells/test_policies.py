"""What a cell may call: approvals, roles, a node's `tools`, and tools that change under it."""

import pytest

from tests.support.service import new_token
from turnout import AsyncClient, Forbidden, Invalid, task, tasks
from turnout.worker.tools.toolbox import Toolbox


def offer(function, **options):
    """As a worker with other code would."""
    tasks._registry.pop("pay", None)
    task(name="pay", **options)(function)


async def test_a_person_approves_the_exact_arguments_and_a_denied_call_never_enters(worker, api, question):
    paid = []
    offer(lambda input: paid.append(input), tool="ask")
    async with worker():
        run = await api.cell("await pay(to='a\\n\\n# b', amount=5)\nawait pay(to='c', amount=500)", wait=0)
        first = await question(run)
        assert first.input == {"to": "a\n\n# b", "amount": 5} and paid == []
        assert (
            first.prompt.startswith("May a cell call `pay` with this?\n\n    {")
            and first.prompt.count("\n") == 2
        )
        await api.answer(first.id, {"outcome": "approved", "amount": 9}, input_digest=first.input_digest)
        second = await question(run)
        await api.answer(second.id, {"outcome": "denied"})
        error = (await api.wait(run.id)).error
        assert error.code == "not_approved" and "admin-1 denied the call" in error.message
        await api.retry(run.id)
        assert (await api.wait(run.id)).error.code == "not_approved"

        # No other way leads to the tool's workflow, or to its task.
        id = (await api.get_workflow("tool:pay")).id
        for attempt in (
            api.start("tool:pay", {}),
            api.start(id, {}),
            api.fork(first.run_id, "pay", run_input={"amount": 500}),
            api.put_schedule("nightly", "0 2 * * *", workflow="tool:pay"),
        ):
            with pytest.raises(Forbidden, match="only a cell can call"):
                await attempt
        with pytest.raises(Invalid, match="only a cell can call"):
            await api.publish({"name": "by-id", "nodes": {"a": {"kind": "workflow", "workflow": id}}})
        await api.publish({"name": "by-task", "nodes": {"a": {"kind": "task", "name": "tool:pay"}}})
        assert "only a cell can call" in (await api.start("by-task", {}, wait=30)).error.message
    assert paid == [{"to": "a\n\n# b", "amount": 5}]


async def test_a_cell_has_only_what_its_starters_role_and_its_node_allow(worker, service, api, server_url):
    entered = []
    for name, options in {
        "look": {"tool": True},
        "deploy": {"tool": True, "tool_role": "app"},
        "wipe": {"tool": "deny"},
        "plain": {},
    }.items():
        task(name=name, **options)(lambda input, name=name: entered.append(name))
    for name, node in {"deploying": {}, "narrow": {"tools": ["look", "workflows.*"]}}.items():
        await api.publish({"name": name, "nodes": {"a": {"kind": "cell", "code": "await deploy()", **node}}})

    async with worker(), AsyncClient(server_url, await new_token(service, "agent")) as agent:
        names = [{tool.name for tool in (await each.catalog()).tools} for each in (agent, api)]
        assert names[0] >= {"look", "agent", "workflows.narrow"} and names[1] - names[0] == {"deploy"}
        assert not names[1] & {"wipe", "plain"}
        for started, cause in [
            (agent.cell("await look()\nawait deploy()"), "needs the role app"),
            (agent.start("deploying", wait=30), "needs the role app"),
            (agent.cell("await workflows.deploying()"), "needs the role app"),
            (api.cell("await look()\nawait wipe()"), "the owner denies it"),
            (api.cell("await plain()"), "`plain` used when not defined"),
            (api.start("narrow", wait=30), "not among the node's tools"),
            (api.cell("""await eval('_tool("wipe")')()"""), "The cell may not call it"),
        ]:
            assert cause in (await started).error.message
        assert entered == []
        assert (await api.start("deploying", wait=30)).status == "completed" and entered == ["deploy"]
    async with AsyncClient(server_url, await new_token(service, "viewer")) as viewer:
        with pytest.raises(Forbidden):
            await viewer.cell("return 1")


async def test_a_tool_that_changes_under_a_cell_is_not_called(worker, api, question):
    paid = []

    def cents(input: int):
        paid.append(input)

    def reworded(input: int):
        """Pay this many cents."""
        paid.append(input)

    def euros(input: float):
        paid.append(input)

    later, at_once = "await ask('Go on?')\nawait pay(5)", "await pay(5)"
    for code, before, function, after, cause in [
        (later, True, euros, True, "another contract"),
        (later, True, cents, "ask", "a stricter policy"),
        (later, True, cents, False, "withdrawn"),
        (at_once, "ask", euros, "ask", "another contract"),
        (at_once, "ask", cents, "deny", "a stricter policy"),
        (later, True, reworded, True, None),
    ]:
        offer(cents, tool=before)
        async with worker():
            run = await api.cell(code, wait=0)
            work = await question(run)
        offer(function, tool=after)
        async with worker():
            await api.answer(work.id, {"outcome": "approved"})
            error = (await api.wait(run.id)).error
        if cause:
            assert error.code == "tool_changed" and cause in error.message and paid == []
    assert paid == [5]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tool": "maybe"}, '"allow", "ask", "deny"'),
        ({"tool": True, "tool_role": "viewer"}, '"agent", "app", "admin"'),
        ({"tool": True, "name": "sleep"}, 'every cell has the name "sleep"'),
        ({"tool": True, "name": "send-mail"}, 'another tool has the name "send_mail"'),
    ],
)
def test_a_tool_that_cannot_be_offered_stops_the_worker(options, cause):
    task(name="send_mail", tool=True)(lambda: None)
    task(**{"name": "job", **options})(lambda: None)
    with pytest.raises(Invalid, match=cause):
        Toolbox(tasks.registered().values())
