"""Procrastinate jobs. A job says only that a lane has work; the work rows are the truth.

So a duplicate job is harmless, a lost one is replaced, and a deep backlog needs just a few.
"""

from collections.abc import Iterable
from hashlib import sha256

import procrastinate
from procrastinate.jobs import Job
from procrastinate.manager import JobManager

from turnout.definition.model.lanes import Lane
from turnout.store.connections.pools import Connection

RUN_NODES = "turnout.run_nodes"
# More than one, so that a transaction which counts them is not overtaken by workers that take them all.
ENOUGH_JOBS = 4

# Procrastinate notifies a channel that is named after the queue, and Postgres allows that 63 bytes.
_LONGEST_QUEUE_BYTES = 63 - len("procrastinate_queue_v1#")
_deferring = JobManager(procrastinate.PsycopgConnector())


def job_queue(lane: Lane) -> str:
    """Name a lane's job queue: one per kind, queue and task, so a worker gets only what it can run."""
    name = ":".join(filter(None, (lane.kind, lane.queue, lane.task)))
    if len(name.encode()) <= _LONGEST_QUEUE_BYTES and ":" not in lane.queue:
        return name
    return f"{lane.kind}#{sha256(f'{len(lane.queue)}:{name}'.encode()).hexdigest()[:24]}"


def jobs_for(lanes: Iterable[Lane]) -> list[Job]:
    return [
        Job(
            queue=job_queue(lane),
            lock=None,
            queueing_lock=None,
            task_name=RUN_NODES,
            task_kwargs={"lane": lane.identity()},
        )
        for lane in lanes
    ]


async def defer(connection: Connection, lanes: Iterable[Lane]) -> None:
    """Defer one job for each lane, inside the connection's transaction."""
    try:
        await _deferring.batch_defer_jobs_async(jobs_for(lanes), connection=connection)
    except procrastinate.exceptions.ConnectorException as error:
        # Only the database's own error tells a caller whether to try again.
        raise error.__cause__ or error from None
