"""The same few acts through each way into Turnout: HTTP, the client, the command line and MCP."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from subprocess import PIPE

import aiohttp

from tests.benchmarks.payloads import WrongResult, expect, hop
from tests.support.processes import ADMIN_TOKEN


@asynccontextmanager
async def open_surfaces(system):
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    async with aiohttp.ClientSession(system.cluster.url, headers=headers) as session:
        yield {"HTTP": Http(session), "client": Python(system), "CLI": Cli(system), "MCP": Mcp(session)}


class Python:
    def __init__(self, system):
        self._client = system.client
        self.run = system.run_one

    async def publish(self, definition):
        return (await self._client.publish(definition)).version

    async def newest(self, limit, status=None):
        return [run.id async for run in self._client.runs(limit=limit, status=status, values=False)]

    async def show(self, run_id):
        """Its status, and how many steps it has."""
        run = await self._client.get_run(run_id)
        return run.status, len([step async for step in self._client.steps(run_id)])

    async def cancel(self, run_id):
        return (await self._client.cancel(run_id)).status

    async def claim_and_submit(self, run_id):
        [claim] = await self._client.claim(run=run_id)
        return (await self._client.submit(claim.id, claim.token, hop(claim.input))).run_status


class Http:
    def __init__(self, session):
        self._session = session

    async def publish(self, definition):
        return (await self.post("/v1/workflows", definition))["version"]

    async def run(self, workflow, input):
        run = await self.post("/v1/runs?wait=60", {"workflow": workflow, "input": input})
        while run["status"] == "running":
            run = await self.get(f"/v1/runs/{run['id']}?wait=60")
        expect((run["status"], run["error"]), ("completed", None))
        return run["output"]

    async def newest(self, limit, status=None):
        page = await self.get(
            f"/v1/runs?values=false&limit={limit}" + (f"&status={status}" if status else "")
        )
        return [run["id"] for run in page["items"]]

    async def show(self, run_id):
        run, steps = await self.get(f"/v1/runs/{run_id}"), await self.get(f"/v1/runs/{run_id}/steps")
        return run["status"], len(steps["items"])

    async def cancel(self, run_id):
        return (await self.post(f"/v1/runs/{run_id}/cancel", None))["status"]

    async def claim_and_submit(self, run_id):
        [claim] = (await self.post("/v1/work/claim", {"run": run_id}))["items"]
        result = {"token": claim["token"], "output": hop(claim["input"])}
        return (await self.post(f"/v1/work/{claim['id']}/result", result))["run_status"]

    async def get(self, path):
        return await _answer(self._session.get(path))

    async def post(self, path, body):
        return await _answer(self._session.post(path, json=body))


class Cli:
    """Each call is a new process, so its start-up counts."""

    def __init__(self, system):
        self._folder = system.folder
        self._env = {**system.cluster.env, "TURNOUT_URL": system.cluster.url}

    async def publish(self, definition):
        file = self._folder / f"{definition['name']}.json"
        file.write_text(json.dumps(definition))
        [published] = await self.json("workflows", "publish", file)
        return published["version"]

    async def run(self, workflow, input):
        return json.loads(await self.call("run", workflow, "--input", "-", stdin=json.dumps(input)))

    async def newest(self, limit, status=None):
        runs = await self.json(
            "runs", "list", f"--limit={limit}", *([f"--status={status}"] if status else [])
        )
        return [run["id"] for run in runs]

    async def show(self, run_id):
        run = await self.json("runs", "show", run_id)
        return run["status"], len(run["steps"])

    async def cancel(self, run_id):
        return (await self.json("runs", "cancel", run_id))["status"]

    async def claim_and_submit(self, run_id):
        claim = await self.json("work", "claim", "--run", run_id)
        result = [f"--token={claim['token']}", "--output", json.dumps(hop(claim["input"]))]
        return (await self.json("work", "submit", claim["id"], *result))["run_status"]

    async def call(self, *arguments, stdin=""):
        command = [sys.executable, "-m", "turnout", *arguments]
        return await spawn(command, stdin, env=self._env, cwd=self._folder)

    async def json(self, *arguments):
        return json.loads(await self.call(*arguments, "--json"))


class Mcp:
    """Plain JSON-RPC to /mcp, so that the time is the server's and not that of some client's SDK."""

    def __init__(self, session):
        self._session = session
        self._drafts = {}

    async def publish(self, definition):
        name = definition["name"]
        if revision := self._drafts.get(name):
            await self.call("update_workflow", id=name, draft=definition, draftRevision=revision)
        else:
            await self.call("create_workflow", name=name, definition=definition)
        published = await self.call("publish_workflow", id=name)
        self._drafts[name] = published["draftRevision"]
        return published["latestVersion"]

    async def run(self, workflow, input):
        run = (await self.call("start_run", workflowId=workflow, input=input))["run"]
        while run["status"] == "running":
            run = (await self.call("wait_for_run", id=run["id"]))["run"]
        expect((run["status"], run.get("error")), ("completed", None))
        return await self._whole_output(run["id"]) if "$cut" in run["output"] else run["output"]

    async def newest(self, limit, status=None):
        return [run["id"] for run in (await self.call("list_runs", limit=limit, status=status))["runs"]]

    async def show(self, run_id):
        answer = await self.call("get_run", id=run_id, steps=True)
        return answer["run"]["status"], len(answer["steps"])

    async def cancel(self, run_id):
        return (await self.call("cancel_run", id=run_id))["run"]["status"]

    async def claim_and_submit(self, run_id):
        claim = (await self.call("claim_next", runId=run_id))["claim"]
        result = {"workId": claim["id"], "token": claim["token"], "output": hop(claim["input"])}
        return (await self.call("submit_result", **result))["run"]["status"]

    async def call(self, tool, /, **arguments):
        call = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        headers = {"Accept": "application/json, text/event-stream"}
        reply = await _answer(self._session.post("/mcp", json=request, headers=headers))
        if "error" in reply or reply["result"].get("isError"):
            raise WrongResult(f"{tool} was refused: {reply}")
        return json.loads(reply["result"]["content"][0]["text"])

    async def _whole_output(self, run_id):
        pieces, offset = [], 0
        while offset is not None:
            piece = await self.call("read_value", id=run_id, field="output", offset=offset)
            pieces.append(piece["text"])
            offset = piece["nextOffset"]
        return json.loads("".join(pieces))


async def spawn(command, stdin="", **options):
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE, **options)
    output, errors = await process.communicate(stdin.encode())
    if process.returncode:
        raise WrongResult(f"{command} exited with {process.returncode}: {errors.decode()[-2000:]}")
    return output.decode()


async def _answer(request):
    async with request as response:
        if not response.ok:
            raise WrongResult(f"{response.url.path} answered {response.status}: {await response.text()}")
        return await response.json()
