"""The calls of `AsyncClient` that run cells."""

from collections.abc import Mapping

from turnout import values, wire
from turnout.client.calls import Calls, checked, keyed
from turnout.errors import Invalid
from turnout.values import Json
from turnout.wire import Catalog, Run


class Cells(Calls):
    async def cell(
        self,
        code: str,
        input: Json = None,
        *,
        key: str | None = None,
        priority: int = 0,
        labels: Mapping[str, str] | None = None,
        wait: float = 25,
    ) -> Run:
        """Start a cell, and give its run once it has ended or `wait` seconds (at most 60) have passed."""
        if not code.strip():
            raise Invalid("invalid_request", "The cell has no code.")
        values.submitted(code, "The code")
        request = keyed(wire.StartCell(code, checked(input, "The input"), key, priority, dict(labels or {})))
        return await self._http.call("POST", "/v1/cells", Run, request, {"wait": wait})

    async def catalog(self, *, search: str | None = None) -> Catalog:
        """What this token's cells may call. `search` keeps the tools that have its words."""
        return await self._http.call("GET", "/v1/cells/catalog", Catalog, query={"search": search})
