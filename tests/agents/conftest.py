import asyncio
from contextlib import asynccontextmanager

import pytest

from turnout import Agent


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Agents work in a folder of the test's own, and find no profiles or git settings of the machine's."""
    (tmp_path / "desk").mkdir()
    monkeypatch.chdir(tmp_path / "desk")
    monkeypatch.setenv("TURNOUT_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def serving(server_url, admin_token):
    @asynccontextmanager
    async def serve(handler, url=server_url, **options):
        agent = Agent(handler, url=url, token=admin_token, **options)
        task = asyncio.create_task(agent.serve())
        try:
            yield agent, task
        finally:
            agent.stop(now=True)
            await task

    return serve
