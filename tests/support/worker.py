"""A worker inside the test's own process."""

import asyncio
from contextlib import asynccontextmanager

from turnout.worker.process import WorkerOptions, run_worker
from turnout.worker.runner import Runner


@asynccontextmanager
async def working(service, folder, **options):
    stop = asyncio.Event()
    options = WorkerOptions(folder, **options)
    runner = Runner(folder, options.concurrency)
    worker = asyncio.create_task(run_worker(service.store, runner, options, stop, stop))
    try:
        yield
    finally:
        stop.set()
        await worker
