"""The calls of `AsyncClient` that fork, export and remove runs, or change many at once."""

from collections.abc import AsyncGenerator
from datetime import timedelta
from typing import Literal

from msgspec import UNSET
from msgspec.structs import asdict, replace

from turnout import wire
from turnout.client.calls import Calls, checked, keyed
from turnout.client.transport import segment
from turnout.values import Json
from turnout.wire import BulkResult, Retention, Run, RunSelection


class Operating(Calls):
    async def fork(
        self,
        run_id: str,
        step: str | None = None,
        *,
        input: Json = UNSET,
        run_input: Json = UNSET,
        version: int | Literal["latest"] | None = None,
        key: str | None = None,
        repeat_in_doubt: bool = False,
    ) -> Run:
        """Start a new run from a step or a node of this one; by default, from where it stopped."""
        input, run_input = (
            given if given is UNSET else checked(given, name)
            for name, given in (("input", input), ("run_input", run_input))
        )
        request = keyed(wire.ForkRun(step, input, run_input, version, key, repeat_in_doubt))
        return await self._http.call("POST", f"/v1/runs/{segment(run_id)}/fork", Run, request)

    async def cancel_runs(
        self, selection: RunSelection, *, dry_run: bool = False, cursor: str | None = None
    ) -> BulkResult:
        """Cancel the unfinished roots that match. A dry run's `next_cursor` leaves out any newer runs."""
        request = wire.BulkCancel(**asdict(selection), dry_run=dry_run, cursor=cursor)
        return await self._in_bulk("/v1/runs/bulk-cancel", request)

    async def retry_runs(
        self,
        selection: RunSelection,
        *,
        steps: int | None = None,
        deadline: str | float | None = None,
        tokens: int | None = None,
        cost_usd: float | None = None,
        repeat_in_doubt: bool = False,
        dry_run: bool = False,
        cursor: str | None = None,
    ) -> BulkResult:
        """Retry the failed roots that match. A dry run's `next_cursor` leaves out any newer runs."""
        limits = wire.RaisedLimits(steps, deadline, tokens, cost_usd)
        request = wire.BulkRetry(
            **asdict(selection),
            dry_run=dry_run,
            cursor=cursor,
            limits=limits,
            repeat_in_doubt=repeat_in_doubt,
        )
        return await self._in_bulk("/v1/runs/bulk-retry", request)

    def export_run(self, run_id: str) -> AsyncGenerator[bytes, None]:
        """The run's whole tree, as the pieces of one JSON document."""
        return self._http.download(f"/v1/runs/{segment(run_id)}/export")

    async def get_retention(self) -> Retention:
        return await self._http.call("GET", "/v1/retention", Retention)

    async def set_retention(self, keep: str | timedelta) -> Retention:
        """Remove each tree once it has been finished for this long, as in "30d"."""
        request = wire.SetRetention(keep.total_seconds() if isinstance(keep, timedelta) else keep)
        return await self._http.call("PUT", "/v1/retention", Retention, request)

    async def turn_off_retention(self) -> None:
        await self._http.call("DELETE", "/v1/retention", object)

    async def _in_bulk(self, path: str, request: wire.BulkCancel) -> BulkResult:
        if request.dry_run:
            return await self._http.call("POST", path, BulkResult, request)
        total = BulkResult(0, 0, [], None)
        while True:
            part = await self._http.call("POST", path, BulkResult, request, repeatable=False)
            total.matched += part.matched
            total.done += part.done
            total.refused += part.refused
            if part.next_cursor is None:
                return total
            request = replace(request, cursor=part.next_cursor)
