"""The calls of `AsyncClient` that manage schedules."""

from collections.abc import AsyncGenerator, Mapping
from datetime import datetime

from turnout import wire
from turnout.client.calls import Calls, checked
from turnout.client.transport import segment
from turnout.values import Json
from turnout.wire import Page, Schedule


class Schedules(Calls):
    async def put_schedule(
        self,
        name: str,
        cron: str,
        *,
        workflow: str | None = None,
        task: str | None = None,
        input: Json = None,
        timezone: str = "UTC",
        overlap: wire.Overlap = "skip",
        catch_up: int = 1,
        version: int | None = None,
        priority: int = 0,
        labels: Mapping[str, str] | None = None,
        paused: bool | None = None,
    ) -> Schedule:
        """Make a schedule or replace its settings. It stays paused, or not, unless `paused` is given."""
        request = wire.PutSchedule(
            cron=cron,
            workflow=workflow,
            task=task,
            input=checked(input, "The input"),
            timezone=timezone,
            overlap=overlap,
            catch_up=catch_up,
            version=version,
            priority=priority,
            labels=dict(labels or {}),
            paused=paused,
        )
        return await self._http.call("PUT", _path(name), Schedule, request)

    async def get_schedule(self, name: str, *, count: int | None = None) -> Schedule:
        """A schedule, with `count` next times and what became of its latest ticks."""
        return await self._http.call("GET", _path(name), Schedule, query={"count": count})

    def schedules(self) -> AsyncGenerator[Schedule, None]:
        return self._items("/v1/schedules", Page[Schedule], {})

    async def pause_schedule(self, name: str) -> Schedule:
        return await self._http.call("POST", f"{_path(name)}/pause", Schedule)

    async def resume_schedule(self, name: str) -> Schedule:
        return await self._http.call("POST", f"{_path(name)}/resume", Schedule)

    async def delete_schedule(self, name: str) -> None:
        await self._http.call("DELETE", _path(name), object, repeatable=False)

    async def preview_schedule(
        self, cron: str, *, timezone: str = "UTC", count: int = 5, after: datetime | None = None
    ) -> wire.CronPreview:
        """The next times of a cron line. Nothing is saved."""
        request = wire.PreviewCron(cron, timezone, count, after)
        return await self._http.call("POST", "/v1/schedule-previews", wire.CronPreview, request)


def _path(name: str) -> str:
    return f"/v1/schedules/{segment(name)}"
