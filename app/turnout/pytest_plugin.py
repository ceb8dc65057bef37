"""The pytest plugin. pytest loads it in every project, so it imports nothing until a fixture is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from turnout.task_context import TaskContext
    from turnout.testing.jobs import Jobs


@pytest.fixture
def turnout_jobs() -> "Iterator[Jobs]":
    """Captures every enqueue. Assert on the jobs, and `run()` them, with no server and no database."""
    from turnout.testing.jobs import Jobs

    with Jobs() as jobs:
        yield jobs


@pytest.fixture
def turnout_ctx(turnout_jobs: "Jobs") -> "TaskContext":
    """A `ctx` for calling a task directly. It shares its memory and artifacts with `turnout_jobs`."""
    return turnout_jobs.context()
