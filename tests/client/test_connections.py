"""Both kinds of connection treat an odd or broken answer alike."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from turnout import AsyncClient, Unavailable

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(params=["kept alive", "single use", "aiohttp"])
def keep_alive(request, monkeypatch):
    if request.param == "aiohttp":
        monkeypatch.setattr("turnout.client.transport.can_send", lambda *_: False)
    return request.param != "single use"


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


async def download(answer, keep_alive):
    async with client_that_is_told(answer, keep_alive) as client:
        return b"".join([piece async for piece in client.export_run("one")])


@pytest.mark.parametrize(
    "answer",
    [
        OK + b"Content-Length: 5\r\n\r\nwhole",
        CHUNKED + b"2\r\nwh\r\n3\r\nole\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nwhole",
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK + b"Content-Length: 5\r\n\r\nwhole",
    ],
)
async def test_a_body_is_read_however_its_end_is_marked(answer, keep_alive):
    assert await download(answer, keep_alive) == b"whole"


@pytest.mark.parametrize(
    "answer", [b"", b"SSH-2.0\r\n", OK + b"Content-Length: 5\r\n\r\nwh", CHUNKED + b"2\r\nwh\r\n"]
)
async def test_an_answer_that_is_cut_short_or_not_http_is_a_lost_reply(answer, keep_alive):
    with pytest.raises(Unavailable) as refusal:
        await download(answer, keep_alive)
    assert refusal.value.code == "reply_lost"
