"""Ending tasks that use the database."""

import asyncio
from typing import Any

_AGAIN_SECONDS = 1


async def cancel_and_wait(*tasks: asyncio.Future[Any]) -> None:
    """Cancel the tasks until they have ended, and raise the error of any that failed.

    Once is not enough. On Python 3.11 a pool loses a cancellation that comes together with the connection
    that it was waiting for, and a task that tidies up may be waiting for a database that does not answer.
    """
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=_AGAIN_SECONDS)
    for task in tasks:
        if not task.cancelled():
            task.result()
