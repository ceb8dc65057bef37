import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.support.service import eventually
from turnout import tasks
from turnout.worker.process import WorkerOptions, run_worker
from turnout.worker.registration import register_tasks, register_tools
from turnout.worker.runner import Runner
from turnout.worker.tools.toolbox import Toolbox


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(tasks, "_registry", {})


@pytest.fixture
def worker(database, service, tmp_path):
    """Each use is a new worker in this process, which registers its tools and remembers no cell."""

    @asynccontextmanager
    async def working(**sources):
        tools = Toolbox(tasks.registered().values(), **sources)
        await tools.discover()
        register_tasks(database, tasks.registered().values())
        register_tools(database, tools.offered)
        stop, options = asyncio.Event(), WorkerOptions(tmp_path)
        runner = Runner(tmp_path, options.concurrency, tools)
        running = asyncio.create_task(run_worker(service.store, runner, options, stop, stop))
        try:
            yield
        finally:
            stop.set()
            await running

    return working


@pytest.fixture
def question(api):
    """The one thing that a run asks of a person, once it does."""

    async def asked(run):
        async def listed():
            return [work async for work in api.work(run=run.id, kind="human")]

        [work] = await eventually(listed)
        return work

    return asked
