"""Oban for Python. It keeps a finished job's row, and the job records its result there."""

import asyncio
from contextlib import asynccontextmanager

import oban
import psycopg
from oban._recorded import decode_recorded  # It has no public way to read a result.
from oban.schema import install_sql
from psycopg_pool import AsyncConnectionPool

from tests.benchmarks.payloads import hop
from tests.benchmarks.systems.base import Peer, poll_outputs

_OUTPUTS = "SELECT id, meta ->> 'return' FROM oban_jobs WHERE id = ANY (%s) AND state = 'completed'"


@oban.worker()
class Single:
    async def process(self, job):
        return oban.Record(hop(job.args))


class Oban(Peer):
    @staticmethod
    def install(database):
        with psycopg.connect(database) as connection:
            connection.execute(install_sql())

    @asynccontextmanager
    async def working(self):
        queues, stager = {"default": self.setup.concurrency}, {"interval": self.setup.poll_ms / 1000}
        async with self._pool(self.setup.pool) as pool, oban.Oban(pool=pool, queues=queues, stager=stager):
            yield

    @asynccontextmanager
    async def calling(self):
        with psycopg.connect(self.database, autocommit=True) as self._connection:
            async with self._pool(self.setup.callers) as pool:
                self._client = oban.Oban(pool=pool, name="client")
                yield

    async def run(self, workflow, inputs):
        """It inserts a batch row by row, so batches go side by side, as far as the client's pool allows."""
        batches = (self._client.enqueue_many(map(Single.new, batch)) for batch in self.batches(inputs))
        ids = [job.id for jobs in await asyncio.gather(*batches) for job in jobs]
        return await asyncio.to_thread(poll_outputs, ids, self._read_outputs)

    def _read_outputs(self, ids):
        rows = self._connection.execute(_OUTPUTS, [ids], prepare=False)
        return {id: decode_recorded(recorded) for id, recorded in rows}

    def _pool(self, size):
        return AsyncConnectionPool(self.database, min_size=size, open=False, timeout=120)
