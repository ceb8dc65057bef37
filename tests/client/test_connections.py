"""Both kinds of connection treat an odd or broken answer alike."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from turnout import AsyncClient, Unavailable

pytestmark = pytest.mark.parametrize("keep_alive", [True, False], ids=["pool", "single use"])

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@asynccontextmanager
async def client_that_is_told(answer, keep_alive):
    async def respond(reader, writer):
        request = await reader.readuntil(b"\r\n\r\n")
        writer.write(answer if request.startswith(b"GET /prefix/v1/runs/one/export ") else b"")
        writer.close()

    async with await asyncio.start_server(respond, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/prefix"
        async with AsyncClient(url, "token", retry_for=0, keep_alive=keep_alive) as client:
            yield client


async def call(answer, keep_alive):
    async with client_that_is_told(answer, keep_alive) as client:
        return await client._http.call("GET", "/v1/runs/one/export", int)


@pytest.mark.parametrize(
    "answer",
    [
        OK + b"Content-Length: 5\r\n\r\n12345",
        CHUNKED + b"2\r\n12\r\n3\r\n345\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\n12345",
    ],
)
async def test_a_body_is_read_however_its_end_is_marked(answer, keep_alive):
    assert await call(answer, keep_alive) == 12345


@pytest.mark.parametrize(
    "answer", [b"", b"SSH-2.0\r\n", OK + b"Content-Length: 5\r\n\r\nwh", CHUNKED + b"2\r\nwh\r\n"]
)
async def test_an_answer_that_is_cut_short_or_not_http_is_a_lost_reply(answer, keep_alive):
    with pytest.raises(Unavailable) as refusal:
        await call(answer, keep_alive)
    assert refusal.value.code == "reply_lost"


async def test_a_cancelled_call_hangs_up(keep_alive):
    asked, hung_up = asyncio.Event(), asyncio.Event()

    async def never_respond(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        asked.set()
        await reader.read()
        hung_up.set()
        writer.close()

    async with await asyncio.start_server(never_respond, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with AsyncClient(url, "token", keep_alive=keep_alive) as client:
            calling = asyncio.create_task(client.health())
            await asked.wait()
            calling.cancel()
            await hung_up.wait()
