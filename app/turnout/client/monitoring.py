"""The calls of `AsyncClient` that ask how the installation is."""

from turnout.client.calls import Calls
from turnout.wire import Finding, Health, Page


class Monitoring(Calls):
    async def health(self) -> Health:
        return await self._http.call("GET", "/health", Health)

    async def require_ready(self) -> None:
        """Raises `Unavailable`, with the cause, unless the server can write to its database."""
        await self._http.call("GET", "/ready", dict[str, str], repeatable=False)

    async def diagnose(self) -> list[Finding]:
        """The checks of `turnout doctor` that the server makes of its database, workers and queues."""
        return (await self._http.call("GET", "/v1/doctor", Page[Finding])).items
