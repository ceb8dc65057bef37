"""Large bodies and answers wait for room, small ones never do, and a slow caller cannot keep its room."""

import asyncio
import json
import time
from contextlib import AsyncExitStack, nullcontext

import pytest

from tests.support.service import eventually, next_claim, publish, start, submit
from turnout.api.middleware import backpressure
from turnout.limits import KIB, MIB
from turnout.service.backpressure import Budget

LARGE = {"workflow": "flow", "input": "x" * 2 * MIB}


@pytest.fixture
async def budgets(service, shared_app):
    await publish(service, {"a": {"kind": "agent", "prompt": "Go."}})
    [budgets] = [
        one.kwargs["budgets"] for one in shared_app.middleware if "budgets" in getattr(one, "kwargs", ())
    ]
    return budgets


@pytest.fixture
async def raw(server_url, admin_token):
    """Sends a request's head and some of its body, and reads nothing by itself."""
    async with AsyncExitStack() as stack:

        async def raw(line, body=b"", length=None):
            reader, writer = await asyncio.open_connection("127.0.0.1", int(server_url.rpartition(":")[2]))
            stack.callback(lambda: writer.transport.abort())  # This also keeps the writer open.
            head = f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {admin_token}\r\n"
            writer.write(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
            return reader

        yield raw


async def test_with_no_room_a_large_body_waits_and_a_renewal_does_not(service, budgets, http, api):
    await start(service)
    held = await next_claim(service)
    _, room = budgets.large
    await room.take(room.largest)
    try:
        call = {"name": "start_run", "arguments": {"workflowId": "flow", "input": LARGE["input"]}}
        rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}

        async def chunked():
            yield json.dumps(LARGE).encode()

        waiting = asyncio.gather(
            http.post("/v1/runs", json=LARGE),
            http.post("/v1/runs", content=chunked()),
            http.post("/mcp", json=rpc, headers={"Accept": "application/json"}),
        )
        await eventually(lambda: len(room._waiting) == 3)
        await api.renew(held.id, held.token)
        await api.submit(held.id, held.token, "x" * 200_000)
        assert len([run async for run in api.runs()]) == 1
    finally:
        room.give(room.largest)
    assert [answer.status_code for answer in await waiting] == [200] * 3
    assert len([run async for run in api.runs(values=False)]) == 4


async def test_senders_that_stall_are_refused_once_others_wait(budgets, raw, http, monkeypatch):
    monkeypatch.setattr(backpressure, "GRACE_SECONDS", 0.5)
    intake, _ = budgets.large
    stalled = [await raw("POST /v1/runs", b" " * 20 * MIB, 30 * MIB) for _ in range(2)]
    await eventually(lambda: intake._free < 0 and intake._favoured)
    assert (await http.post("/v1/runs", json=LARGE)).status_code == 200
    first = await next(asyncio.as_completed([reader.readuntil(b"}") for reader in stalled]))
    assert first.startswith(b"HTTP/1.1 408") and b"too_slow" in first


@pytest.mark.parametrize(("piece", "is_refused"), [(64 * KIB, False), (1, True), (None, True)])
async def test_a_busy_server_does_not_blame_a_sender_that_keeps_its_socket_full(
    monkeypatch, piece, is_refused
):
    for name, value in {
        "GRACE_SECONDS": 0.01,
        "_LOOK_SECONDS": 0.002,
        "_SLOWEST_BYTES_PER_SECOND": 1e12,
    }.items():
        monkeypatch.setattr(backpressure, name, value)
    pace, socket = backpressure._Pace(lambda: True), asyncio.Queue()

    async def serve_others():
        """Each turn of the loop outlasts a look, and passes on one piece."""
        while True:
            time.sleep(0.003)
            if piece and socket.empty():
                socket.put_nowait(piece)
            await asyncio.sleep(0)

    busy = asyncio.create_task(serve_others())
    with pytest.raises(backpressure.TooSlow) if is_refused else nullcontext():
        for _ in range(30):
            pace.moved(await pace.wait_for(socket.get, 60))
    busy.cancel()


async def test_senders_that_have_only_announced_a_body_hold_no_room(budgets, raw, http):
    for _ in range(20):
        await raw("POST /v1/runs", b"{", 30 * MIB)
    assert (await http.post("/v1/runs", json=LARGE)).status_code == 200


async def test_readers_that_stall_are_cut_off_once_others_wait(
    service, budgets, raw, api, monkeypatch, caplog
):
    monkeypatch.setattr(backpressure, "GRACE_SECONDS", 0.5)
    run = await start(service, "x" * (8 * MIB - 2))
    await budgets.answers.take(24 * MIB)
    try:
        await raw(f"GET /v1/runs/{run.id}")
        await eventually(lambda: budgets.answers._free == 0)
        assert len((await api.get_run(run.id)).input) == 8 * MIB - 2
    finally:
        budgets.answers.give(24 * MIB)
    assert "read too slowly" in caplog.text


async def test_a_long_poll_that_holds_a_large_body_ends_when_others_need_its_room(service, budgets, http):
    await start(service)
    held = await next_claim(service)
    _, room = budgets.large
    body = {"token": held.token, "output": LARGE["input"], "next": {"wait": 60}}
    polling = asyncio.ensure_future(http.post(f"/v1/work/{held.id}/result", json=body, timeout=30))
    await eventually(lambda: room._free < room.largest)
    await room.take(room.largest)
    room.give(room.largest)
    assert (await polling).json()["run_status"] == "completed"


async def test_a_start_that_waits_for_its_run_gives_up_its_room_and_waits_on(service, budgets, http):
    _, room = budgets.large
    polling = asyncio.ensure_future(http.post("/v1/runs?wait=60", json=LARGE))
    held = await next_claim(service)
    await eventually(lambda: room._free == room.largest)
    await submit(service, held, "done")
    assert [(await polling).json()[field] for field in ("input", "output")] == [LARGE["input"], "done"]


async def test_a_budget_serves_in_order_and_loses_nothing_to_a_waiter_that_leaves():
    budget = Budget(10)
    await budget.take(6)
    large, small, granted = (asyncio.ensure_future(budget.take(size)) for size in (8, 1, 9))
    await eventually(lambda: budget.wanted)
    assert not small.done()
    large.cancel()
    await small
    budget.give(6)
    granted.cancel()
    await asyncio.wait([granted])
    budget.give(1)
    await asyncio.wait_for(budget.take(10), 5)
