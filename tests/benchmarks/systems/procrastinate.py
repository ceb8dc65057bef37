"""Plain Procrastinate: each job defers the next.

It keeps no results and has no joins, so a last job hands its value to the client over a socket, and the
client joins a map. Neither is durable, which favours it.
"""

import asyncio
import itertools
import json
import logging
import socket
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property

import procrastinate

from tests.benchmarks.payloads import STEPS, hop
from tests.benchmarks.systems.base import Peer

# It warns of an App that is made in a process's main module, as it takes a forked one to be.
logging.getLogger("procrastinate").setLevel(logging.ERROR)


class Procrastinate(Peer):
    @staticmethod
    def install(database):
        with procrastinate.App(connector=procrastinate.SyncPsycopgConnector(conninfo=database)).open() as app:
            app.schema_manager.apply_schema()

    @contextmanager
    def hosted(self):
        self._inbox, self._outbox = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._tickets = itertools.count()
        with self._inbox, self._outbox, super().hosted():
            yield

    @asynccontextmanager
    async def working(self):
        setup = self.setup
        async with self._app(setup.pool).open_async() as app, asyncio.TaskGroup() as group:
            workers = [
                group.create_task(
                    app.run_worker_async(
                        concurrency=setup.concurrency,
                        fetch_job_polling_interval=setup.poll_ms / 1000,
                        listen_notify=setup.listen,
                        delete_jobs="always" if setup.delete_jobs else "never",
                        install_signal_handlers=False,
                    )
                )
                for _ in range(setup.loops)
            ]
            yield
            for worker in workers:
                worker.cancel()

    @asynccontextmanager
    async def calling(self):
        async with self._app(1).open_async() as self._client:
            yield

    def enqueue_in(self, connection, value):
        """Defer a job in the connection's transaction, and give the call that waits for its result."""

        async def result():
            return (await self._receive([job]))[0]

        [job] = self._jobs([value], 1)
        self._blocking_step.configure(connection=connection).defer(**job)
        return result

    async def run(self, workflow, inputs):
        if workflow == "map":
            return [await self._run_map(items) for items in inputs]
        jobs = self._jobs(inputs, STEPS if workflow == "chain" else 1)
        return (await asyncio.gather(self._receive(jobs), self._defer(self._client, jobs)))[0]

    async def _run_map(self, items):
        jobs = self._jobs(items, 1)
        await self._client.tasks["spread"].defer_async(jobs=jobs)
        return await self._receive(jobs)

    def _jobs(self, values, steps):
        return [{"ticket": next(self._tickets), "value": value, "left": steps} for value in values]

    async def _defer(self, app, jobs):
        for batch in self.batches(jobs):
            await app.tasks["step"].batch_defer_async(*batch)

    async def _receive(self, jobs):
        def receive():
            outputs = dict(json.loads(self._inbox.recv(4096)) for _ in jobs)
            return [outputs[job["ticket"]] for job in jobs]

        return await asyncio.to_thread(receive)

    @cached_property
    def _blocking_step(self):
        """The task as a blocking program has it. With a connection given, the App needs no pool."""
        app = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(conninfo=self.database))
        return app.task(name="step")(self._client.tasks["step"].func)

    def _app(self, connections):
        connector = procrastinate.PsycopgConnector(
            conninfo=self.database, min_size=connections, max_size=connections
        )
        app = procrastinate.App(connector=connector)

        # A plain function would only add a trip to a thread, as the worker itself is always async.
        @app.task(name="step")
        async def step(ticket, value, left):
            if left > 1:
                await step.defer_async(ticket=ticket, value=hop(value), left=left - 1)
            else:
                self._outbox.send(json.dumps([ticket, hop(value)]).encode())

        @app.task(name="spread")
        async def spread(jobs):
            await self._defer(app, jobs)

        return app
