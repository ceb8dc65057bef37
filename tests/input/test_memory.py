"""Many large requests at once, sent to a server's own process, whose peak memory is then read."""

import asyncio
import json
import re
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.support.processes import ADMIN_TOKEN
from turnout import limits

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")]

CALLERS = 200
MOST_MEGABYTES = 600
TEXT = "x" * (limits.SUBMITTED_VALUE_BYTES - 2)


class Crowd:
    def __init__(self, session, server):
        self.session, self._server = session, server

    async def call(self, method, path, body=None, resends=2):
        """The end of the answer. The whole of 200 would strain this process."""

        async def pieces():
            for at in range(0, len(body), limits.MIB):
                yield memoryview(body)[at : at + limits.MIB]

        headers = {"Content-Length": str(len(body))} if body else {}
        async with self.session.request(method, path, data=body and pieces(), headers=headers) as answer:
            end = b""
            async for piece in answer.content.iter_any():
                end = (end + piece[-1000:])[-1000:]
        if answer.status == 408 and resends:  # On a busy machine, one process cannot feed 200 at full pace.
            return await self.call(method, path, body, resends - 1)
        assert answer.status == 200, end
        assert b'"isError":true' not in end
        return end

    async def all(self, method, path, body=None, count=CALLERS):
        body = body and json.dumps(body, separators=(",", ":")).encode()
        ends = await asyncio.gather(*(self.call(method, path, body) for _ in range(count)))
        status = Path(f"/proc/{self._server.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
        print(f"{count} of {method} {path}: a peak of {peak:.0f} MB")
        assert peak < MOST_MEGABYTES
        return ends


@pytest.fixture
async def crowd(cluster):
    server = cluster.serve()
    cluster.client().publish({"name": "ask", "nodes": {"a": {"kind": "agent", "prompt": "Go."}}})
    async with aiohttp.ClientSession(
        cluster.url,
        headers={
            "Authorization": f"Bearer {ADMIN_TOKEN}",
            "Accept": "application/json",
            "Content-Type": "application/json",
        },
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(),
    ) as session:
        yield Crowd(session, server)


async def test_large_starts_at_once_and_reading_them_back(crowd, cluster):
    await crowd.all("POST", "/v1/runs", {"workflow": "ask", "input": TEXT})
    await crowd.all("GET", "/v1/runs?limit=1000", count=50)
    client = cluster.client()
    runs = [run.id for run in client.runs() if run.input == TEXT]
    assert len(set(runs)) == CALLERS
    await crowd.all("GET", f"/v1/runs/{runs[0]}?wait=1")
    await crowd.all("GET", f"/v1/runs/{runs[0]}/steps", count=50)
    await crowd.all("GET", "/v1/work?limit=1000", count=50)
    await crowd.all("POST", "/v1/work/claim", {"limit": 100}, 2)
    await crowd.all("POST", "/v1/work/claim", {"limit": 1}, 100)
    [held] = client.claim()
    await crowd.all("POST", f"/v1/work/{held.id}/renew", {"token": held.token}, 100)


async def test_large_uploads(crowd, cluster):
    client = cluster.client()
    client.start("ask")
    [held] = client.claim(lease_seconds=600)
    crowd.session.headers["Turnout-Claim"] = held.token
    await crowd.all("POST", f"/v1/work/{held.id}/artifacts?name=a.txt", "x" * 4 * limits.MIB)


async def test_large_starts_through_mcp(crowd):
    params = {"name": "start_run", "arguments": {"workflowId": "ask", "input": TEXT}}
    await crowd.all(
        "POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, 100
    )


async def test_starts_that_are_many_times_larger_once_parsed(crowd):
    members = [{}] * (limits.SUBMITTED_VALUE_BYTES // 3 - 1)
    await crowd.all("POST", "/v1/runs?wait=1", {"workflow": "ask", "input": members}, 12)
