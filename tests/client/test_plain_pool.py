"""A connection is used again only when nothing of an earlier answer can be left on it."""

import asyncio
import hashlib
from contextlib import aclosing, suppress

import pytest
import uvloop

from tests.support.service import eventually
from turnout import AsyncClient, Unavailable
from turnout.client import plain_connection, plain_pool
from turnout.limits import MIB

HANG_UP = None


def ok(body=b"whole", headers=b"", length=None):
    return b"HTTP/1.1 200 OK\r\n%bContent-Length: %d\r\n\r\n%b" % (headers, length or len(body), body)


class Server:
    """Gives its `answers` in order. `asked` has the number of each request's connection."""

    def __init__(self):
        self.answers, self.asked, self.writers, self.closed = [], [], [], set()

    async def serve(self, reader, writer):
        number = len(self.writers)
        self.writers.append(writer)
        with suppress(asyncio.IncompleteReadError, OSError):
            while await reader.readuntil(b"\r\n\r\n"):
                self.asked.append(number)
                if (answer := self.answers.pop(0)) is HANG_UP:
                    break
                writer.write(answer)
        writer.close()
        self.closed.add(number)


@pytest.fixture
async def server(monkeypatch):
    monkeypatch.setattr(plain_pool, "IDLE_SECONDS", 600)
    server = Server()
    async with await asyncio.start_server(server.serve, "127.0.0.1", 0) as listening:
        server.port = listening.sockets[0].getsockname()[1]
        yield server
        await eventually(lambda: len(server.closed) == len(server.writers))


@pytest.fixture
async def client(server):
    async with AsyncClient(f"http://127.0.0.1:{server.port}", "token", retry_for=0) as client:
        yield client


async def read(client):
    return b"".join([piece async for piece in client.export_run("one")])


async def test_calls_in_turn_share_one_connection(server, client):
    server.answers = [ok(b"one"), b"HTTP/1.1 204 No Content\r\n\r\n", ok(b"x" * 3 * MIB), ok(b"last")]
    assert [await read(client) for _ in range(4)] == [b"one", b"", b"x" * 3 * MIB, b"last"]
    assert server.asked == [0] * 4


@pytest.mark.parametrize("first", [ok(headers=b"Connection: close\r\n"), ok() + ok(b"stray"), ok() + b"junk"])
async def test_a_connection_that_is_to_close_or_says_too_much_is_not_used_again(server, client, first):
    server.answers = [first, ok(b"second")]
    assert [await read(client), await read(client)] == [b"whole", b"second"]
    assert server.asked == [0, 1]


async def test_an_answer_that_is_left_unread_or_given_up_closes_its_connection(server, client):
    server.answers = [ok(b"half", length=8), b"", ok()]
    async with aclosing(client.export_run("one")) as pieces:
        await anext(pieces)
    waiting = asyncio.create_task(read(client))
    await eventually(lambda: server.asked == [0, 1])
    waiting.cancel()
    await eventually(lambda: server.closed == {0, 1})
    assert await read(client) == b"whole"


async def test_only_a_read_is_sent_again_when_a_kept_connection_turns_out_closed(server, client):
    server.answers = [ok(), HANG_UP, ok(), HANG_UP]
    assert [await read(client), await read(client)] == [b"whole"] * 2
    with pytest.raises(Unavailable, match="before the reply came"):
        await client.cancel("one")
    assert server.asked == [0, 0, 1, 1]


async def test_an_idle_connection_is_closed(server, client, monkeypatch):
    monkeypatch.setattr(plain_pool, "IDLE_SECONDS", 0.01)
    server.answers = [ok()]
    await read(client)
    await eventually(lambda: server.closed == {0})


async def test_a_silent_server_is_given_up(server, client, monkeypatch):
    monkeypatch.setattr(plain_connection, "READ_SECONDS", 0.01)
    server.answers = [b""]
    with pytest.raises(Unavailable, match="Timeout on reading"):
        await read(client)


async def test_a_download_waits_for_its_reader(server, client):
    server.answers = [ok(body := b"0123456789" * 3 * MIB)]
    digest = hashlib.sha256(await anext(pieces := client.export_run("one")))
    [connection] = client._http._plain._in_use
    await eventually(lambda: not connection._transport.is_reading())
    assert len(connection._unread) < 2 * MIB
    async for piece in pieces:
        digest.update(piece)
    assert digest.digest() == hashlib.sha256(body).digest()


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
async def test_a_server_is_found_by_name_on_either_loop(server, run):
    async def read_twice():
        async with AsyncClient(f"http://localhost:{server.port}", "token", retry_for=0) as client:
            return [await read(client), await read(client)]

    server.answers = [ok(), HANG_UP, ok(b"again")]
    assert await asyncio.to_thread(run, read_twice()) == [b"whole", b"again"]
    assert server.asked == [0, 0, 1]
