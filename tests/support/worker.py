"""A worker inside the test's own process, for tasks that the test defines."""

import asyncio
from contextlib import asynccontextmanager, closing

from turnout import tasks
from turnout.worker.failures import TimedOut
from turnout.worker.process import WorkerOptions, run_worker
from turnout.worker.registration import register_tasks, workflow_of
from turnout.worker.runner import Runner
from turnout.worker.tasks.functions import Functions
from turnout.worker.tasks.info import describe
from turnout.worker.tools.toolbox import Toolbox


class InProcess:
    """Stands in for the pool of task processes, which could not import those tasks."""

    def __init__(self, threads):
        self.tasks = {task.name: task for task in described()}
        self._functions = Functions(threads)

    @asynccontextmanager
    async def opened(self, storage):
        with closing(self._functions):
            yield

    def stuck_calls(self):
        return 0

    async def run(self, call):
        running = asyncio.create_task(
            self._functions.run(tasks.registered()[call.task], call.input, call.ctx)
        )
        try:
            await asyncio.wait([running], timeout=call.timeout)
            if not running.done():
                raise TimedOut
            return running.result()
        finally:
            if running.cancel():
                call.ctx.cancelled = True
                await asyncio.wait([running])


def described():
    return list(map(describe, tasks.registered().values()))


def register(database):
    register_tasks(database, map(workflow_of, described()), described())


@asynccontextmanager
async def working(service, folder, tools=None, **options):
    stop = asyncio.Event()
    options = WorkerOptions(folder, **options)
    runner = Runner(
        folder, options.concurrency, InProcess(options.concurrency), tools or Toolbox(described())
    )
    worker = asyncio.create_task(run_worker(service.store, runner, options, stop, stop))
    try:
        yield
    finally:
        stop.set()
        await worker
