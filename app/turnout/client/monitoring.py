"""The calls of `AsyncClient` that ask how the installation is."""

from turnout.client.transport import Transport
from turnout.wire import Finding, Page


class Monitoring:
    _http: Transport

    async def diagnose(self) -> list[Finding]:
        """The checks of `turnout doctor` that the server makes of its database, workers and queues."""
        return (await self._http.call("GET", "/v1/doctor", Page[Finding])).items
