"""The typed HTTP client."""

from turnout.client.asynchronous import AsyncClient
from turnout.client.blocking import Client
from turnout.client.runs import RunFailed

__all__ = ["AsyncClient", "Client", "RunFailed"]
