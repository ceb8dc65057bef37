"""The calls of `AsyncClient` that start, read and wait for runs and cells."""

import socket
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from msgspec import Raw
from msgspec.structs import replace

from turnout import limits, values, wire
from turnout.client.calls import PAGE_ITEMS, Calls, checked, keyed, listed
from turnout.client.transport import Query, segment
from turnout.client.waiting import ended_runs
from turnout.errors import Invalid, TurnoutError
from turnout.traces import current_traceparent
from turnout.values import Json
from turnout.wire import Catalog, Event, Page, Run, RunUsage

_RUN_ENDINGS = ("run.completed", "run.failed", "run.cancelled")


class RunFailed(TurnoutError):
    """The run failed or was cancelled. `code` is its error's code, and `run` has the rest."""

    def __init__(self, run: Run) -> None:
        subject = f"Run {run.id} of {run.workflow}"
        if run.status == "failed" and run.error:
            place = f' at node "{run.error.node}"' if run.error.node else ""
            super().__init__(
                run.error.code, f"{subject} failed{place} ({run.error.code}): {run.error.message}"
            )
        else:
            super().__init__(run.status, f"{subject} was {run.status}.")
        self.run = run
        self.args = (run,)  # Pickle rebuilds an exception from its arguments.


def output_of(run: Run) -> Json:
    if run.status != "completed":
        raise RunFailed(run)
    return run.output


def local_folder(folder: Path) -> tuple[str, str]:
    """Return a start's `cwd` and `cwd_host`. A path that is not UTF-8 is escaped, so no worker has it."""
    return str(folder.absolute()).encode(errors="backslashreplace").decode(), socket.gethostname()


class Runs(Calls):
    async def start(
        self,
        workflow: str | Callable[..., Any] = "",
        input: Json = None,
        *,
        task: str | Callable[..., Any] | None = None,
        version: int | None = None,
        key: str | None = None,
        priority: int = 0,
        labels: Mapping[str, str] | None = None,
        start_at: datetime | None = None,
        project: str | None = None,
        after: Sequence[str] = (),
        wait: float | None = None,
        cwd: Path | str | None = None,
        in_cwd: bool = False,
    ) -> Run:
        """Start a workflow or a `task`. A repeated `key` gives the same run. `wait` is at most 60 seconds.

        A task's function may stand for its name, and then `input` is checked against its annotations.
        `cwd` is a folder on this machine, for `run.cwd`. With `in_cwd`, an admin's scripts also run there.
        """
        start = wire.StartRun(
            cast(str, workflow),
            input,
            version,
            key,
            priority,
            dict(labels or {}),
            start_at,
            cast(str | None, task),
            project,
            listed(after),
            *(() if cwd is None else local_folder(Path(cwd))),
        )
        start = replace(start, in_cwd=in_cwd)
        return await self._http.call("POST", "/v1/runs", Run, _sendable(start, "The input"), {"wait": wait})

    async def start_many(self, runs: Iterable[wire.StartRun]) -> list[Run]:
        """Start runs, in order. Each 1,000 are one transaction, and all are checked as JSON first."""
        starts = [_sendable(start, f"The input of run {index}") for index, start in enumerate(runs)]
        started: list[Run] = []
        for first in range(0, len(starts), limits.BATCH_RUNS):
            batch = wire.StartRuns(starts[first : first + limits.BATCH_RUNS])
            answer = await self._http.call("POST", "/v1/runs/batch", wire.BulkAnswer[Run], batch)
            whole = {id: await self.get_run(id) for id in answer.without_values}
            started += [whole.get(run.id, run) for run in answer.items]
        return started

    async def get_run(self, run_id: str, *, wait: float | None = None) -> Run:
        """The run as it stands, after giving it up to `wait` seconds (at most 60) to end."""
        return await self._http.call("GET", f"/v1/runs/{segment(run_id)}", Run, query={"wait": wait})

    def runs(
        self,
        *,
        workflow: str | None = None,
        status: wire.RunStatus | None = None,
        key: str | None = None,
        labels: Mapping[str, str] | None = None,
        parent: str | None = None,
        step: str | None = None,
        ids: Sequence[str] = (),
        values: bool = True,
        limit: int | None = None,
    ) -> AsyncGenerator[Run, None]:
        """Root runs, or the children of a `parent` run or a `step`, newest first.

        With `values=False`, inputs and outputs are left out.
        """
        query: Query = {
            "workflow": workflow,
            "status": status,
            "key": key,
            "label": [f"{name}={value}" for name, value in (labels or {}).items()],
            "parent": parent,
            "step": step,
            "id": listed(ids),
            "values": None if values else "false",
        }
        return self._items("/v1/runs", Page[Run], query, limit)

    def steps(
        self, run_id: str, *, values: bool = True, limit: int | None = None
    ) -> AsyncGenerator[wire.Step, None]:
        """The run's steps with their attempts, oldest first."""
        query = {"values": None if values else "false"}
        return self._items(f"/v1/runs/{segment(run_id)}/steps", Page[wire.Step], query, limit)

    async def history(self, run_id: str, *, after: int = 0) -> AsyncGenerator[Event, None]:
        """The events so far. A root run gives those of its whole tree."""
        path = f"/v1/runs/{segment(run_id)}/events"
        while True:
            page = await self._http.call(
                "GET", path, Page[Event], query={"after": after, "limit": PAGE_ITEMS}
            )
            for event in page.items:
                after = event.id or after
                yield event
            if page.next_cursor is None:
                return

    async def events(self, run_id: str, *, after: int = 0) -> AsyncGenerator[Event, None]:
        """The history and then each new event, until the run ends. No outage loses or repeats one."""
        path = f"/v1/runs/{segment(run_id)}/events"
        had_ended = False
        while True:
            last = None
            async with aclosing(self._http.stream(path, lambda: after)) as stream:  # noqa: B023
                async for data in stream:
                    last = self._http.decode(data, Event)
                    after = last.id or after
                    yield last
            if had_ended or (last and last.run_id == run_id and last.type in _RUN_ENDINGS):
                return
            # A server that shuts down also closes its streams in good order.
            had_ended = (await self.get_run(run_id, wait=0.2)).ended

    async def wait(self, run_id: str, *, timeout: float | None = None) -> Run:
        """The run, once it has ended in any way. Raises `TimeoutError` after `timeout` seconds."""
        return (await self.wait_many([run_id], timeout=timeout))[0]

    async def wait_many(self, run_ids: Iterable[str], *, timeout: float | None = None) -> list[Run]:
        """`wait` for many runs, in few requests. The order is that of `run_ids`."""
        return [run async for run in ended_runs(self, listed(run_ids), timeout)]

    async def result(self, run_id: str, *, timeout: float | None = None) -> Json:
        """The run's output. Raises `RunFailed` if it failed or was cancelled, or `TimeoutError`."""
        return output_of(await self.wait(run_id, timeout=timeout))

    async def results(self, run_ids: Iterable[str], *, timeout: float | None = None) -> list[Json]:
        """The outputs, in order. Once all have ended, raises `RunFailed` for the first without one."""
        return [output_of(run) for run in await self.wait_many(run_ids, timeout=timeout)]

    def export_run(self, run_id: str) -> AsyncGenerator[bytes, None]:
        """The run's whole tree, as the pieces of one JSON document."""
        return self._http.download(f"/v1/runs/{segment(run_id)}/export")

    async def usage(self, run_id: str) -> RunUsage:
        """The tokens and cost of a run with its descendants."""
        return await self._http.call("GET", f"/v1/runs/{segment(run_id)}/usage", RunUsage)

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


def _sendable(start: wire.StartRun, what: str) -> wire.StartRun:
    """Encode a request's input, by its annotation if a task's function stands for the name."""
    start = start.in_trace(current_traceparent())
    function: object = start.task or start.workflow
    if not callable(function):
        return keyed(replace(start, input=checked(start.input, what)))
    from turnout.jobs.inputs import inputs_of  # pydantic is slow to import
    from turnout.tasks import task_of

    task = task_of(function)
    input = Raw(inputs_of(task).of_input(start.input).text)
    return keyed(replace(start, workflow="", task=task.name, input=input, function=task.identity))
