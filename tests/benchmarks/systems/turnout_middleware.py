"""One middleware of each kind, around all of a worker's tasks."""

from turnout import middleware


@middleware
def on_the_thread(attempt):
    yield


@middleware
async def on_the_loop(attempt):
    yield
