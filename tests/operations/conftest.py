import asyncio
import os

import pytest
from click.testing import CliRunner

from tests.support.postgres import new_database
from turnout.cli.main import main


@pytest.fixture
def empty_database(postgres):
    """Its owner's URL, since none of this may need a superuser."""
    with new_database(postgres) as url:
        yield url


@pytest.fixture
def turnout(tmp_path):
    """A command in this process, on a machine that has only the settings given, without their TURNOUT_."""

    async def call(*arguments, input=None, **settings):
        env = {name: None for name in os.environ if name.startswith(("TURNOUT_", "XDG_"))}
        env.pop("TURNOUT_POSTGRES_BIN", None)
        env |= {"HOME": str(tmp_path), "TURNOUT_DATA_DIR": str(tmp_path / "data")}
        env |= {f"TURNOUT_{name.upper()}": str(value) for name, value in settings.items()}
        words = list(map(str, arguments))
        return await asyncio.to_thread(CliRunner().invoke, main, words, input, env, catch_exceptions=False)

    return call
