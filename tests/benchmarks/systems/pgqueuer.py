"""PgQueuer on asyncpg, with durable tables. It deletes a finished job and logs its status, but no result.

So the clock stops when its queue is empty, and nothing is read back in that time, which favours it.
"""

import asyncio
import json
from contextlib import asynccontextmanager

import asyncpg
from pgqueuer import Queries, QueueManager

from tests.benchmarks.payloads import expect, hop
from tests.benchmarks.systems.base import Peer

_PAUSE = 0.01


class Pgqueuer(Peer):
    @staticmethod
    def install(database):
        async def install():
            async with _connect(database) as connection:
                await Queries.from_asyncpg_connection(connection).install()

        asyncio.run(install())

    @asynccontextmanager
    async def working(self):
        async with self._queries() as queries, asyncio.TaskGroup() as group:
            manager = QueueManager(queries)

            @manager.entrypoint("single")
            async def single(job):
                hop(json.loads(job.payload))

            setup = self.setup
            group.create_task(manager.run(batch_size=setup.claim, max_concurrent_tasks=setup.concurrency))
            yield
            manager.shutdown.set()

    @asynccontextmanager
    async def calling(self):
        async with _connect(self.database) as self._connection:
            self._client = Queries.from_asyncpg_connection(self._connection)
            yield

    async def run(self, workflow, inputs):
        """Gives the jobs' ids, as there are no outputs."""
        ids = []
        for batch in self.batches(inputs):
            payloads = [json.dumps(input).encode() for input in batch]
            ids += await self._client.enqueue([workflow] * len(batch), payloads, [0] * len(batch))
        while await self._connection.fetchval("SELECT max(id) FROM pgqueuer"):
            await asyncio.sleep(_PAUSE)
        return ids

    async def check(self, ids, inputs, steps):
        expect(len(ids), len(inputs))
        expect(dict(await self._client.job_status(ids)), dict.fromkeys(ids, "successful"))

    @asynccontextmanager
    async def _queries(self):
        if size := self.setup.pool:
            async with asyncpg.create_pool(self.database, min_size=size, max_size=size) as pool:
                yield Queries.from_asyncpg_pool(pool)
        else:
            async with _connect(self.database) as connection:
                yield Queries.from_asyncpg_connection(connection)


@asynccontextmanager
async def _connect(database):
    connection = await asyncpg.connect(database)
    try:
        yield connection
    finally:
        await connection.close()
