"""The usual tasks, and 1,000 more that never run, as a large application has."""

from tests.benchmarks.systems import turnout_tasks as turnout_tasks
from turnout import task


def _register(name):
    @task(name=name)
    async def unused(value):
        return value


for number in range(1_000):
    _register(f"unused_{number}")
