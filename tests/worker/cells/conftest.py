from contextlib import asynccontextmanager

import pytest

from tests.support import worker as in_process
from tests.support.service import eventually
from turnout import tasks
from turnout.worker.registration import register_tools
from turnout.worker.tools.toolbox import Toolbox


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(tasks, "_registry", {})


@pytest.fixture
def worker(database, service, tmp_path):
    """Each use is a new worker in this process, which registers its tools and remembers no cell."""

    @asynccontextmanager
    async def working(**sources):
        tools = Toolbox(in_process.described(), **sources)
        await tools.discover()
        in_process.register(database)
        register_tools(database, tools.offered)
        async with in_process.working(service, tmp_path, tools):
            yield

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
