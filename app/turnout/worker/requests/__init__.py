"""Run an `http` node. Importing this loads aiohttp, so a worker does it at its first request."""

from turnout.worker.requests.sender import Sender

__all__ = ["Sender"]
