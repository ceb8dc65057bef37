"""The Procrastinate app: it fetches this worker's jobs, and runs the nodes that each stands for."""

import asyncio
import logging
import math
import time
from collections.abc import Iterable
from contextlib import suppress

import procrastinate
import psycopg
from procrastinate.connector import BaseConnector
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager

from turnout.definition.model.lanes import Lane
from turnout.store.connections import notifications as topics
from turnout.store.connections import pools
from turnout.store.connections.notifications import Watch
from turnout.store.postgres import Store
from turnout.store.write.jobs import RUN_NODES, job_queue
from turnout.worker.slots import Slots

log = logging.getLogger(__name__)

_RESTART_SECONDS = 0.25
_IDLE_JOB_SECONDS = 30


class _FetchWhenFree(JobManager):
    """Fetches a job only when a slot is free, so that an idle worker gets the job and a full one does not.

    Waiting happens here, on Turnout's listener, since Procrastinate's own forgets a notification
    that comes during a fetch, and does not outlive an outage.
    """

    def __init__(self, connector: BaseConnector, slots: Slots, watch: Watch) -> None:
        super().__init__(connector)
        self._slots = slots
        self._watch = watch
        self._pause = 0.0

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        while True:
            await self._watch.wait(self._pause)
            await self._slots.room()
            if self._slots.draining:
                return None
            job = await super().fetch_job(queues, worker_id)
            self._pause = 0 if job else math.inf
            if job:
                return job

    async def finish_job_by_id_async(self, job_id: int, status: Status, delete_job: bool) -> None:
        """Finish a job, ignoring an outage. One that is left does no harm, and goes when its worker has."""
        with suppress(procrastinate.exceptions.ConnectorException):
            await super().finish_job_by_id_async(job_id, status, delete_job)

    async def update_heartbeat(self, worker_id: int) -> None:
        """Keep beating through an outage: with no periodic task, Procrastinate would not see this fail."""
        with suppress(procrastinate.exceptions.ConnectorException):
            await super().update_heartbeat(worker_id)


class Jobs:
    """Runs Procrastinate's worker. With `only_run`, it has one job on a private queue, and takes no other."""

    def __init__(self, store: Store, slots: Slots, lanes: list[Lane], only_run: str | None) -> None:
        self._store = store
        self._slots = slots
        self._lanes = lanes
        self._only_run = only_run
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._task = self._app.task(name=RUN_NODES)(self._run_nodes)

    async def run(self) -> None:
        """Fetch and run jobs until cancelled. Call `Slots.stop_claiming` before cancelling."""
        pool = pools.make_pool(self._store.url, pools.BY_KEY, 2)
        news = [topics.lane_ready(lane.identity()) for lane in self._lanes]
        with self._store.listener.watch(
            *[topics.tree_changed(self._only_run)] if self._only_run else news
        ) as self._watch:
            self._app.job_manager = _FetchWhenFree(self._app.connector, self._slots, self._watch)
            async with pool, self._app.open_async(pool):
                while not self._slots.draining:
                    try:
                        await self._work()
                    except (procrastinate.exceptions.ConnectorException, psycopg.Error) as error:
                        log.debug("Restarting the job loop after: %s", error)
                    await asyncio.sleep(_RESTART_SECONDS)

    async def _work(self) -> None:
        queues = list(map(job_queue, self._lanes))
        if self._only_run is not None:
            queues = [f"run:{self._only_run}"]
            await self._task.configure(queue=queues[0]).defer_async(lane=None)
        await self._app.run_worker_async(
            queues=queues,
            concurrency=1,
            listen_notify=False,
            install_signal_handlers=False,
            delete_jobs="always",
            # Slots do not depend on their job, so a restart need not wait for them.
            shutdown_graceful_timeout=0,
        )

    async def _run_nodes(self, lane: int | None) -> None:
        """Claim whenever there is news of work. A job ends once its worker has been idle for a while."""
        busy_at = time.monotonic()
        while not self._slots.draining:
            await self._slots.fill(lane)
            if self._slots.are_in_use or self._only_run:
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at > _IDLE_JOB_SECONDS:
                return
            await self._watch.wait()
