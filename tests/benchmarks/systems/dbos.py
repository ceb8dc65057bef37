"""DBOS: a queued workflow with five steps. A single job, or a map's item, is a workflow with none."""

import asyncio
from contextlib import asynccontextmanager

import sqlalchemy
from dbos import DBOS, DBOSClient, run_dbos_database_migrations

from tests.benchmarks.payloads import STEPS, hop
from tests.benchmarks.systems.base import Peer, poll_outputs

_QUEUE = "benchmark"


class Dbos(Peer):
    @staticmethod
    def install(database):
        run_dbos_database_migrations(database)

    @asynccontextmanager
    async def working(self):
        setup = self.setup
        DBOS(
            config={
                "name": "benchmark",
                "application_version": "1",
                "system_database_url": self.database,
                "sys_db_pool_size": setup.pool,
                "run_migrations": False,
                "log_level": "ERROR",
            }
        )
        self._open_client()
        (self._register_async if setup.asynchronous else self._register_sync)()
        self._register_map()
        await asyncio.to_thread(self._launch)
        yield

    @asynccontextmanager
    async def calling(self):
        self._open_client()
        yield

    async def run(self, workflow, inputs):
        return await asyncio.to_thread(lambda: self._collect(self._enqueue(workflow, inputs)))

    def _launch(self):
        DBOS.launch()
        DBOS.register_queue(
            _QUEUE, worker_concurrency=self.setup.concurrency, polling_interval_sec=self.setup.poll_ms / 1000
        )

    def _open_client(self):
        url = sqlalchemy.make_url(self.database).set(drivername="postgresql+psycopg")
        self._engine = sqlalchemy.create_engine(url)
        self._client = DBOSClient(system_database_engine=self._engine)

    def _enqueue(self, workflow, inputs):
        options, ids = _options(workflow), []
        for batch in self.batches(inputs):
            with self._engine.begin() as connection:
                for input in batch:
                    ids.append(self._client.enqueue_in_transaction(connection, options, input).workflow_id)
            if self.setup.listen:
                DBOS.wake_queue(_QUEUE)  # Reaches only a worker in this process.
        return ids

    def _collect(self, ids):
        def read_outputs(ids):
            ended = self._client.list_workflows(
                workflow_ids=ids, status=["SUCCESS", "ERROR"], load_input=False
            )
            return {run.workflow_id: run.output for run in ended}

        return poll_outputs(ids, read_outputs)

    def _register_sync(self):
        step = DBOS.step(name="hop")(hop)

        @DBOS.workflow(name="single")
        def single(value):
            return hop(value)

        @DBOS.workflow(name="chain")
        def chain(value):
            for _ in range(STEPS):
                value = step(value)
            return value

    def _register_map(self):
        enqueue = DBOS.step(name="enqueue")(lambda items: self._enqueue("single", items))
        collect = DBOS.step(name="collect")(lambda ids: self._collect(ids))

        @DBOS.workflow(name="map")
        def spread(items):
            if self.setup.batch > 1:
                return collect(enqueue(items))
            # The way that its manual shows, with a checkpoint for each start and each result.
            handles = [DBOS.enqueue_workflow_with_options(_options("single"), item) for item in items]
            return [handle.get_result(polling_interval_sec=0.01) for handle in handles]

    def _register_async(self):
        @DBOS.step(name="hop")
        async def step(value):
            return hop(value)

        @DBOS.workflow(name="single")
        async def single(value):
            return hop(value)

        @DBOS.workflow(name="chain")
        async def chain(value):
            for _ in range(STEPS):
                value = await step(value)
            return value


def _options(workflow):
    return {"queue_name": _QUEUE, "workflow_name": workflow, "app_version": "1"}
