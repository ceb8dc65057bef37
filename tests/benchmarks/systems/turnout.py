"""Turnout as its users run it: a server, a worker and a client, with tokens, contracts and full history."""

import asyncio
import io
import os
import sys
from contextlib import asynccontextmanager, contextmanager, redirect_stdout

from tests.benchmarks.payloads import STEPS, hop
from tests.benchmarks.systems import turnout_tasks
from tests.benchmarks.systems.base import System
from tests.support.processes import ADMIN_TOKEN, Cluster
from turnout import AsyncClient, results, wire
from turnout.client.runs import output_of
from turnout.enqueueing import backends
from turnout.store.admin.schema import migrate

CLAIMANTS = 64
CONTRACT = {
    "type": "object",
    "required": ["number", "hops", "pad"],
    "properties": {"number": {"type": "integer"}, "hops": {"type": "integer"}, "pad": {"type": "string"}},
    "additionalProperties": False,
}
ROOMY_THROTTLE = {"key": "shared", "concurrency": 10_000, "rate": "1000000/s"}
AGENT = {"kind": "agent", "prompt": "Add a hop to value {{ input.number }}.", "output_schema": CONTRACT}


def in_a_row(name, node, count=1):
    nodes = {f"step{number}": {**node, "next": f"step{number + 1}"} for number in range(1, count)}
    return {"name": name, "nodes": {**nodes, f"step{count}": node}}


class Turnout(System):
    install = staticmethod(migrate)

    @property
    def task(self):
        name = "hop" if self.setup.asynchronous else "hop_in_thread"
        return {"kind": "task", "name": name, "output_schema": CONTRACT}

    @contextmanager
    def hosted(self):
        arguments = ["--import", f"tests.benchmarks.systems.{self.setup.module or 'turnout_tasks'}"]
        if self.setup.concurrency:
            arguments += ["--concurrency", self.setup.concurrency]
        self.cluster = Cluster(self.database, self.folder)
        self.cluster.env["PYTHONPATH"] = os.pathsep.join(sys.path)
        if self.route.pooled:
            self.cluster.env["TURNOUT_DIRECT_DATABASE_URL"] = self.route.bypass
        logs = io.StringIO()
        try:
            try:
                workers = [self.cluster.spawn("worker", *arguments) for _ in range(self.setup.processes)]
                self.meter.watch("server", self.cluster.serve().pid)
                for worker in workers:
                    worker.await_log("slots")
                    self.meter.watch("worker", worker.pid)
                yield
            finally:
                with redirect_stdout(logs):
                    self.cluster.close()  # Fails if a process has logged a traceback.
        except Exception:
            print(logs.getvalue()[-8000:], file=sys.stderr)
            raise

    @asynccontextmanager
    async def connected(self):
        os.environ["TURNOUT_DATABASE_URL"] = self.database  # Where this process's own enqueues go.
        async with AsyncClient(self.cluster.url, ADMIN_TOKEN) as self.client:
            each = {"kind": "map", "each": self.task, "output_schema": {"type": "array"}}
            for definition in (
                in_a_row("chain", self.task, STEPS),
                in_a_row("throttled", {**self.task, "throttle": ROOMY_THROTTLE}, STEPS),
                in_a_row("one-task", self.task),
                in_a_row("agents", AGENT, STEPS),
                in_a_row("agent", AGENT),
                in_a_row("map", {**each, "concurrency": self.setup.fan or self.setup.concurrency or 1}),
            ):
                await self.client.publish(definition)
            token = await self.client.create_token("claimants", ["agent"])
            async with AsyncClient(self.cluster.url, token.token) as self.agent:
                yield
        backends.close()

    async def run(self, workflow, inputs):
        """Single jobs go as an application's do, straight to the database. Workflows go to the server."""
        if workflow == "single":
            return await asyncio.to_thread(lambda: results(turnout_tasks.hop.enqueue_many(inputs)))
        runs = await self.client.start_many(wire.StartRun(workflow, input) for input in inputs)
        return await self.client.results(run.id for run in runs)

    async def run_one(self, workflow, input):
        run = await self.client.start(workflow, input, wait=60)
        return output_of(run if run.ended else await self.client.wait(run.id))

    def enqueue_in(self, connection, value):
        """Start a job in the connection's transaction, and give the call that waits for its result."""
        return turnout_tasks.hop.using(connection=connection).enqueue(value).aresult

    @asynccontextmanager
    async def claimants(self):
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._claim(f"claimant-{number}")) for number in range(CLAIMANTS)]
            yield
            for task in tasks:
                task.cancel()

    async def _claim(self, name):
        request = wire.ClaimWork(worker=name, wait=30)
        while True:
            claims = await self.agent.claim(name, wait=request.wait)
            while claims:
                [claim] = claims
                claims = (await self.agent.submit(claim.id, claim.token, hop(claim.input), next=request)).next
