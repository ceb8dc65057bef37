import asyncio
import inspect
import pickle
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import turnout
from tests.support.relay import relay_to
from turnout import AsyncClient, Client, Conflict, Invalid, NotFound, RunFailed, StartRun, Unavailable
from turnout.wire import ClaimWork

ECHO = {"name": "echo", "nodes": {"same": {"kind": "transform"}}}
ASK = {
    "name": "ask",
    "nodes": {"ask": {"kind": "agent", "prompt": "Go.", "output_schema": {"type": "integer"}}},
}


@pytest.fixture
async def relay(server_url):
    async with relay_to(server_url) as relay:
        yield relay


@pytest.fixture(params=[True, False], ids=["pool", "single use"])
def keep_alive(request):
    return request.param


@pytest.fixture
async def relayed(relay, admin_token, keep_alive):
    async with AsyncClient(relay.url, admin_token, keep_alive=keep_alive) as client:
        await client.publish(ASK)
        yield client


def test_every_exported_name_loads():
    assert [getattr(turnout, name).__name__ for name in turnout.__all__] == turnout.__all__


def test_the_blocking_client_has_every_call_of_the_async_one():
    def calls(client):
        methods = inspect.getmembers(client, inspect.isfunction)
        return {name: inspect.signature(call).parameters for name, call in methods if name[0] != "_"}

    assert calls(Client) == calls(AsyncClient)


async def test_one_name_in_place_of_a_list_is_not_split_into_letters(api):
    await api.publish(
        {"name": "ask", "nodes": {"ask": {**ASK["nodes"]["ask"], "context": {"tools": ["web"]}}}}
    )
    run = await api.start("ask")
    later = await api.start("ask", after=run.id)
    assert [found.waiting_on.run_id async for found in api.runs(ids=later.id)] == [run.id]
    assert [claim.run_id for claim in await api.claim(tools="web")] == [run.id]


async def test_values_come_back_as_given_and_what_json_lacks_is_never_sent(relay, relayed):
    await relayed.publish(ECHO)
    value = {"z": 2**80 + 1, "a": ["\0", "🚂", 1.5, None]}
    output = await relayed.result((await relayed.start("echo", value)).id)
    assert list(output.items()) == list(value.items())

    relay.requests.clear()
    with pytest.raises(Invalid, match=r"NaN.*\$\.a\[0\]"):
        await relayed.start("echo", {"a": [float("nan")]})
    with pytest.raises(Invalid, match="run 1000"):
        await relayed.start_many([*[StartRun("echo")] * 1000, StartRun("echo", "\ud800")])
    with pytest.raises(NotFound):
        await relayed.get_run("../tokens")
    assert relay.requests == []


async def test_a_lost_reply_starts_claims_and_submits_once(relay, relayed):
    relay.lose_reply_to = "POST /v1/runs"
    first = await relayed.start("ask")
    second = await relayed.start("ask")
    assert [run.id async for run in relayed.runs()] == [second.id, first.id]

    relay.lose_reply_to = "/claim"
    [held] = await relayed.claim()
    relay.lose_reply_to = "/result"
    receipt = await relayed.submit(held.id, held.token, 1, next=ClaimWork())
    assert (held.run_id, receipt.run_status) == (first.id, "completed")
    assert [(each.run_id, each.attempt) for each in receipt.next] == [(second.id, 1)]
    assert [relay.requests.count(f"POST /v1/{path}") for path in ("runs", "work/claim")] == [3, 2]


async def test_a_lost_reply_starts_a_batch_once(relay, relayed):
    starts = [StartRun("ask", number) for number in range(3)]
    relay.lose_reply_to = "/batch"
    ids = [run.id for run in await relayed.start_many(starts)]
    relay.lose_reply_to = "/enqueue"
    ids += await relayed.enqueue_many(starts)
    assert [(run.id, run.input) async for run in relayed.runs()][::-1] == list(
        zip(ids, [0, 1, 2] * 2, strict=True)
    )
    assert [relay.requests.count(f"POST /v1/runs/{path}") for path in ("batch", "enqueue")] == [2, 2]


async def test_results_keep_their_order_and_tell_of_the_first_failure_once_all_have_ended(api):
    await api.publish(ASK)
    ids = await api.enqueue_many([StartRun("ask")] * 4)
    first, second, third, last = await api.claim(limit=4)
    for held, output in (last, 3), (first, 0):
        await api.submit(held.id, held.token, output)
    await api.fail(second.id, second.token, "No luck.", retryable=False)
    with pytest.raises(TimeoutError, match=third.run_id):
        await api.results(ids, timeout=0)
    await api.cancel(third.run_id)
    with pytest.raises(RunFailed, match="No luck"):
        await api.results(ids)
    assert await api.results([ids[3], ids[0].upper(), ids[0], ids[3]]) == [3, 0, 0, 3]
    with pytest.raises(NotFound):
        await api.results([ids[0].replace("-7", "-4"), ids[0]])


async def test_a_call_without_a_key_is_not_repeated(relay, relayed):
    relay.lose_reply_to = "POST /v1/tokens"
    with pytest.raises(Unavailable, match="before the reply came"):
        await relayed.create_token("reviewer-1", ["viewer"])
    assert [token.owner async for token in relayed.tokens()].count("reviewer-1") == 1


async def test_refusals_are_raised_as_their_classes_with_each_path(api):
    await api.publish(ASK)
    await api.start("ask")
    [held] = await api.claim()
    with pytest.raises(Invalid) as refusal:
        await api.submit(held.id, held.token, "one")
    assert (refusal.value.code, [problem.path for problem in refusal.value.problems]) == ("contract", ["$"])
    with pytest.raises(Conflict) as refusal:
        await api.claim_one(held.id)
    assert refusal.value.code == "already_claimed"


async def test_a_result_times_out_while_the_run_goes_on_and_then_tells_of_its_failure(api):
    await api.publish(ASK)
    run = await api.start("ask")
    with pytest.raises(TimeoutError, match="No agent has claimed it"):
        await api.result(run.id, timeout=0.01)
    [held] = await api.claim()
    await api.fail(held.id, held.token, "No luck.", retryable=False)
    with pytest.raises(RunFailed, match=r'failed at node "ask" \(work_failed\): No luck') as failure:
        await api.results([run.id])
    assert pickle.loads(pickle.dumps(failure.value)).run.id == run.id


async def test_many_runs_start_list_and_end_in_order_in_few_requests(relay, relayed):
    await relayed.publish(ECHO)
    runs = await relayed.start_many(StartRun("echo", number) for number in range(1050))
    assert relay.requests.count("POST /v1/runs/batch") == 2
    assert [run.output for run in await relayed.wait_many(run.id for run in runs)] == list(range(1050))
    relay.requests.clear()
    assert await relayed.results(run.id for run in runs) == list(range(1050))
    assert len(relay.requests) == 4
    assert len({run.id async for run in relayed.runs(values=False)}) == 1050
    assert len([run async for run in relayed.runs(limit=201)]) == 201


async def test_an_event_stream_that_is_cut_resumes_with_no_gap_or_repeat(relay, relayed, api):
    run = await api.start("ask")
    seen = []
    async for event in relayed.events(run.id):
        seen.append(event)
        if event.type == "step.started":
            relay.cut()
            [held] = await api.claim()
            await api.submit(held.id, held.token, 1)
    assert [event for event in seen if event.id] == [event async for event in api.history(run.id)]
    assert seen[-1].type == "run.completed"
    assert sum("/events" in request for request in relay.requests) == 2
    assert [event async for event in api.events(run.id, after=seen[-1].id)] == []


def test_with_no_server_the_error_says_what_to_do(keep_alive):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        client = Client(
            f"http://127.0.0.1:{unheard.getsockname()[1]}", "token", retry_for=0.1, keep_alive=keep_alive
        )
        with client, pytest.raises(Unavailable, match=r"Connection refused.*turnout serve"):
            client.health()


async def test_the_manual_s_example_runs_and_its_client_serves_threads_loops_and_forks(
    server_url, admin_token
):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    program = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0]
    program += """
import asyncio, os
from concurrent.futures import ThreadPoolExecutor

unclosed = Client()
def greet(name):
    return unclosed.result(unclosed.start("greet", {"name": name}).id)
async def in_a_loop():
    return greet("loop")

print(*ThreadPoolExecutor(8).map(greet, "ab"), asyncio.run(in_a_loop()), flush=True)
if os.fork() == 0:
    print(greet("child"), flush=True)
    os._exit(0)
os.wait()
print(greet("parent"), len(list(unclosed.runs())))
"""
    done = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-W", "ignore:This process", "-c", program],  # Python 3.12 warns of any such fork.
        env={"TURNOUT_URL": server_url, "TURNOUT_TOKEN": admin_token},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.stderr == ""
    assert done.stdout == "Hello, world.\nHello, a. Hello, b. Hello, loop.\nHello, child.\nHello, parent. 6\n"
