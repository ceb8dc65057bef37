"""Run an `http` node. These modules load aiohttp, so a worker imports them at its first request."""
