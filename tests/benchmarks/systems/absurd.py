"""Absurd: a task with five checkpointed steps. Its stored functions start tasks and read results in bulk."""

import asyncio
import threading
from contextlib import asynccontextmanager
from functools import partial

import absurd_sdk
import psycopg
from absurdctl import BUNDLED_SCHEMA_SQL
from psycopg.types.json import Jsonb

from tests.benchmarks.payloads import STEPS, hop
from tests.benchmarks.systems.base import Peer, poll_outputs

_SPAWN = """
    SELECT task_id::text FROM jsonb_array_elements(%s) WITH ORDINALITY AS input (value, number),
    absurd.spawn_task('default', %s, value) ORDER BY number"""
_OUTPUTS = """
    SELECT task_id::text, completed_payload FROM absurd.t_default
    WHERE task_id = ANY (%s::uuid[]) AND state IN ('completed', 'failed', 'cancelled')"""


class Absurd(Peer):
    @staticmethod
    def install(database):
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute(BUNDLED_SCHEMA_SQL)  # What `absurdctl init` gives to psql.
            absurd_sdk.Absurd(connection).create_queue()

    @asynccontextmanager
    async def working(self):
        """Each loop has a client of its own, since a client has only one connection."""
        setup = self.setup
        options = {
            "concurrency": setup.concurrency,
            "batch_size": setup.claim,
            "poll_interval": setup.poll_ms / 1000,
        }
        self._loops = []
        for _ in range(setup.loops):
            if setup.asynchronous:
                self._loops.append(asyncio.create_task(self._async_app().start_worker(**options)))
            else:
                threading.Thread(target=self._sync_app().start_worker, kwargs=options, daemon=True).start()
        yield

    @asynccontextmanager
    async def calling(self):
        with psycopg.connect(self.database, autocommit=True) as self._connection:
            yield

    async def run(self, workflow, inputs):
        def run():
            return _collect(self._connection, self._spawn(self._connection, workflow, inputs))

        return await asyncio.to_thread(run)

    def _spawn(self, connection, task, inputs):
        batches = (connection.execute(_SPAWN, [Jsonb(batch), task]) for batch in self.batches(inputs))
        return [id for rows in batches for (id,) in rows]

    def _sync_app(self):
        app = absurd_sdk.Absurd(self.database)
        app.register_task("single")(lambda value, ctx: hop(value))

        @app.register_task("chain")
        def chain(value, ctx):
            for _ in range(STEPS):
                value = ctx.step("hop", partial(hop, value))
            return value

        # One wait for all the children: `ctx.await_task_result` would poll and checkpoint each.
        @app.register_task("map")
        def spread(items, ctx):
            with psycopg.connect(self.database, autocommit=True) as connection:
                return _collect(
                    connection, ctx.step("spawn", partial(self._spawn, connection, "single", items))
                )

        return app

    def _async_app(self):
        app = absurd_sdk.AsyncAbsurd(self.database)

        @app.register_task("single")
        async def single(value, ctx=None):
            return hop(value)

        @app.register_task("chain")
        async def chain(value, ctx):
            for _ in range(STEPS):
                value = await ctx.step("hop", partial(single, value))
            return value

        @app.register_task("map")
        async def spread(items, ctx):
            with psycopg.connect(self.database, autocommit=True) as connection:
                ids = await ctx.step(
                    "spawn", partial(asyncio.to_thread, self._spawn, connection, "single", items)
                )
                return await asyncio.to_thread(_collect, connection, ids)

        return app


def _collect(connection, ids):
    return poll_outputs(ids, lambda ids: dict(connection.execute(_OUTPUTS, [ids], prepare=False).fetchall()))
