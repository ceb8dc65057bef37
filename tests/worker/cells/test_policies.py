"""What a cell may call: approvals, roles, a node's `tools`, and tools that change under it."""

import pytest

from tests.support.service import new_token
from tests.support.worker import described
from turnout import AsyncClient, Forbidden, Invalid, task, tasks
from turnout.worker.tools.toolbox import Toolbox


def offer(function, name="pay", **options):
    """As a worker with other code would."""
    tasks._registry.pop(name, None)
    task(name=name, **options)(function)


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


async def test_a_cell_is_told_the_note_of_a_denial(worker, api, question):
    offer(lambda input: None, tool="ask")
    code = "try:\n    await pay(amount=5)\nexcept ToolError as error:\n    return str(error)"
    async with worker():
        for said, told in [
            ({"note": "Use {{ the }} card."}, "denied the call: Use {{ the }} card."),
            ({"comment": "Too much.", "note": None}, "denied the call: Too much."),
            ({"note": ""}, "denied the call."),
        ]:
            run = await api.cell(code, wait=0)
            await api.answer((await question(run)).id, {"outcome": "denied", **said})
            assert (await api.result(run.id)).endswith(told)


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


async def test_a_tool_that_changes_under_a_cell_is_not_called(worker, service, api, question, server_url):
    paid = []

    def cents(input: int):
        paid.append(input)

    def reworded(input: int):
        """Pay this many cents."""
        paid.append(input)

    def euros(input: float):
        paid.append(input)

    later, at_once = "await ask('Go on?')\nawait {}(5)", "await {}(5)"
    nested = "await ask('Go on?')\nawait workflows.{}(5)"
    cases = {
        "a": (later, True, euros, {"tool": True}, "another contract"),
        "b": (later, True, cents, {"tool": "ask"}, "a stricter policy"),
        "c": (later, True, cents, {"tool": False}, "withdrawn"),
        "d": (at_once, "ask", euros, {"tool": "ask"}, "another contract"),
        "e": (at_once, "ask", cents, {"tool": "deny"}, "a stricter policy"),
        "f": (at_once, "ask", cents, {"tool": "ask", "tool_role": "app"}, "a stricter policy"),
        "g": (nested, True, cents, {"tool": "deny"}, "a stricter policy"),
        "h": (later, True, reworded, {"tool": True}, None),
    }
    await api.publish({"name": "g", "nodes": {"a": {"kind": "task", "name": "g"}}})
    for name, (_, before, *_) in cases.items():
        offer(cents, name, tool=before)
    async with worker(), AsyncClient(server_url, await new_token(service, "agent")) as agent:
        runs = [await agent.cell(code.format(name), wait=0) for name, (code, *_) in cases.items()]
        questions = [await question(run) for run in runs]
    for name, (_, _, function, after, _) in cases.items():
        offer(function, name, **after)
    async with worker():
        for run, work, (*_, cause) in zip(runs, questions, cases.values(), strict=True):
            await api.answer(work.id, {"outcome": "approved"})
            error = (await api.wait(run.id)).error
            if cause:
                assert error.code == "tool_changed" and cause in error.message and paid == []
    assert paid == [5]


async def test_a_workflow_is_no_way_round_a_tasks_policy(worker, api, question):
    entered = []
    for name, approval in {"pay": "ask", "wipe-all": "deny"}.items():
        offer(lambda input, name=name: entered.append(name), name, tool=approval)
    pay = {"kind": "task", "name": "pay"}
    for name, nodes in {
        "paying": {"a": pay},
        "wiping": {"a": {"kind": "task", "name": "wipe-all"}},
        "nesting": {"a": {"kind": "workflow", "workflow": "wiping"}},
        "asking": {
            "a": {"kind": "human", "prompt": "Pay?", "next": {"yes": "b", "no": "c"}},
            "b": {**pay, "requires": "a"},
            "c": {"kind": "exit"},
        },
    }.items():
        await api.publish({"name": name, "nodes": nodes})
    async with worker():
        assert [tool.name for tool in (await api.catalog(search="workflows.")).tools] == ["workflows.asking"]
        for name, cause in [("paying", "needs an approval"), ("nesting", "runs wipe_all(), and the owner")]:
            assert cause in (await api.cell(f"await workflows.{name}()")).error.message
        run = await api.cell("await workflows.asking()", wait=0)
        await api.answer((await question(run)).id, {"outcome": "yes"})
        await api.result(run.id)
    assert entered == ["pay"]


async def test_code_that_a_revoked_token_sent_makes_no_more_calls(worker, api, question, server_url):
    paid = []
    offer(lambda input: paid.append(input), tool="ask")
    await api.publish({"name": "paying", "nodes": {"a": {"kind": "cell", "code": "await pay('published')"}}})
    token = await api.create_token("bot", ["agent"])
    async with worker(), AsyncClient(server_url, token.token) as bot:
        sent = [
            await bot.cell(code, wait=0) for code in ("await pay(1)", "await ask('?')\nawait agent('Go.')")
        ]
        published = await bot.start("paying")
        questions = [await question(run) for run in (*sent, published)]
        await api.revoke_token(token.id)
        for work in questions:
            await api.answer(work.id, {"outcome": "approved"})
        for run in sent:
            error = (await api.wait(run.id)).error
            assert error.code == "not_approved" and "revoked" in error.message
        await api.result(published.id)
    assert paid == ["published"]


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
        Toolbox(described())
