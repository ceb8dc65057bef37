"""Every call of the HTTP API, written once. Those for authoring are in a file of their own."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from datetime import datetime
from types import NoneType
from typing import Self, TypeVar

from msgspec import Raw
from msgspec.structs import replace
from uuid_utils import uuid7

from turnout import limits, values, wire
from turnout.client.address import LocalRole, locate
from turnout.client.artifacts import Artifacts
from turnout.client.authoring import Authoring
from turnout.client.cells import Cells
from turnout.client.controls import Controls
from turnout.client.memory import Memory
from turnout.client.monitoring import Monitoring
from turnout.client.operating import Operating
from turnout.client.outcomes import output_of
from turnout.client.projects import Projects
from turnout.client.schedules import Schedules
from turnout.client.talking import Talking
from turnout.client.transport import Query, Transport, segment
from turnout.settings import Settings
from turnout.values import Json
from turnout.wire import Claim, Event, Page, Receipt, Run

T = TypeVar("T")

RETRY_SECONDS = 15
_PAGE = 200
_IDS_PER_CALL = 100  # Keeps the query under the 8 KB that proxies allow.
_RUN_ENDINGS = ("run.completed", "run.failed", "run.cancelled")


class AsyncClient(
    Artifacts, Authoring, Cells, Controls, Memory, Monitoring, Operating, Projects, Schedules, Talking
):
    """A connection to a Turnout server, for any number of tasks on one event loop.

    `url` defaults to TURNOUT_URL, then to the local server. `token` defaults to TURNOUT_TOKEN, then,
    for a local server only, to the token file of `role`. A call that is safe to repeat is tried again
    for `retry_for` seconds while the server or its database is away, and then raises `Unavailable`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        role: LocalRole = "admin",
        retry_for: float = RETRY_SECONDS,
    ) -> None:
        settings = Settings.from_environment()
        self._http = Transport(lambda: locate(settings, url, token, role), retry_for)

    @property
    def url(self) -> str:
        return self._http.address.url

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.close()

    async def health(self) -> wire.Health:
        return await self._http.call("GET", "/health", wire.Health)

    # Workflows

    def workflows(
        self, *, search: str | None = None, archived: bool = False, limit: int | None = None
    ) -> AsyncGenerator[wire.Workflow, None]:
        """`search` keeps those whose name, title or description has each of its words."""
        query = {"search": search, "archived": "true" if archived else None}
        return self._items("/v1/workflows", Page[wire.Workflow], query, limit)

    def tasks(self, *, limit: int | None = None) -> AsyncGenerator[wire.Task, None]:
        """The tasks that workers and `enqueue` have registered."""
        return self._items("/v1/tasks", Page[wire.Task], {}, limit)

    async def get_workflow(self, workflow: str) -> wire.Workflow:
        """A workflow, by name or id, with its latest definition."""
        return await self._http.call("GET", f"/v1/workflows/{segment(workflow)}", wire.Workflow)

    def versions(self, workflow: str) -> AsyncGenerator[wire.Version, None]:
        return self._items(f"/v1/workflows/{segment(workflow)}/versions", Page[wire.Version], {}, None)

    async def get_version(self, workflow: str, version: int) -> wire.Version:
        path = f"/v1/workflows/{segment(workflow)}/versions/{version:d}"
        return await self._http.call("GET", path, wire.Version)

    # Runs

    async def start(
        self,
        workflow: str = "",
        input: Json = None,
        *,
        task: str | None = None,
        version: int | None = None,
        key: str | None = None,
        priority: int = 0,
        labels: Mapping[str, str] | None = None,
        start_at: datetime | None = None,
        project: str | None = None,
        after: Sequence[str] = (),
        wait: float | None = None,
    ) -> Run:
        """Start a workflow or a `task`. A repeated `key` gives the same run. `wait` is at most 60 seconds."""
        start = wire.StartRun(
            workflow, input, version, key, priority, dict(labels or {}), start_at, task, project, list(after)
        )
        return await self._http.call("POST", "/v1/runs", Run, _sendable(start, "The input"), {"wait": wait})

    async def start_many(self, runs: Iterable[wire.StartRun]) -> list[Run]:
        """Start runs, in order. Each 1,000 are one transaction, and all are checked as JSON first."""
        starts = [_sendable(start, f"The input of run {index}") for index, start in enumerate(runs)]
        started: list[Run] = []
        for first in range(0, len(starts), limits.BATCH_RUNS):
            batch = wire.StartRuns(starts[first : first + limits.BATCH_RUNS])
            started += (await self._http.call("POST", "/v1/runs/batch", Page[Run], batch)).items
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
            "id": list(ids),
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
            page = await self._http.call("GET", path, Page[Event], query={"after": after, "limit": _PAGE})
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
        return await self._ended(run_id, _deadline(timeout))

    async def wait_many(self, run_ids: Iterable[str], *, timeout: float | None = None) -> list[Run]:
        """`wait` for many runs, in few requests. The order is that of `run_ids`."""
        ids, deadline = list(run_ids), _deadline(timeout)
        ended: dict[str, Run] = {}
        for first in range(0, len(ids), _IDS_PER_CALL):
            pending = ids[first : first + _IDS_PER_CALL]
            while pending:
                # Runs tend to end in the order of their starts, so the last one is the one to wait for.
                last = pending.pop()
                ended[last] = await self._ended(last, deadline)
                if pending:
                    ended.update({run.id: run async for run in self.runs(ids=pending) if run.ended})
                pending = [run_id for run_id in pending if run_id not in ended]
        return [ended[run_id] for run_id in ids]

    async def result(self, run_id: str, *, timeout: float | None = None) -> Json:
        """The run's output. Raises `RunFailed` if it failed or was cancelled, or `TimeoutError`."""
        return output_of(await self.wait(run_id, timeout=timeout))

    async def results(self, run_ids: Iterable[str], *, timeout: float | None = None) -> list[Json]:
        """The outputs, in order. Once all have ended, raises `RunFailed` for the first without one."""
        return [output_of(run) for run in await self.wait_many(run_ids, timeout=timeout)]

    async def cancel(self, run_id: str) -> Run:
        return await self._http.call("POST", f"/v1/runs/{segment(run_id)}/cancel", Run, repeatable=False)

    async def retry(
        self,
        run_id: str,
        *,
        steps: int | None = None,
        deadline: str | float | None = None,
        tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> Run:
        """Reopen a failed run at its failed step. The other arguments raise its limits: `deadline="2h"`."""
        request = wire.RetryRun(wire.RaisedLimits(steps, deadline, tokens, cost_usd))
        path = f"/v1/runs/{segment(run_id)}/retry"
        return await self._http.call("POST", path, Run, request, repeatable=False)

    # Work

    def work(
        self,
        *,
        run: str | None = None,
        queue: str | None = None,
        kind: str | list[str] | None = None,
        status: wire.WorkStatus | None = None,
        limit: int | None = None,
    ) -> AsyncGenerator[wire.Work, None]:
        """Unfinished work: by default, the available agent work. `run` includes its descendants."""
        query = {"run": run, "queue": queue, "kind": kind, "status": status}
        return self._items("/v1/work", Page[wire.Work], query, limit)

    async def get_work(self, work_id: str) -> wire.Work:
        return await self._http.call("GET", f"/v1/work/{segment(work_id)}", wire.Work)

    async def claim(
        self,
        worker: str = "anonymous",
        *,
        queue: str | list[str] | None = None,
        run: str | None = None,
        tools: Sequence[str] = (),
        skills: Sequence[str] = (),
        fresh_context: bool = False,
        profiles: Sequence[str] = (),
        workspace: bool = False,
        lease_seconds: float | None = None,
        limit: int = 1,
        wait: float = 0,
        key: str | None = None,
    ) -> list[Claim]:
        """Claim up to `limit` pieces of agent work that these capabilities allow, waiting up to `wait`."""
        who = (
            worker,
            list(tools),
            list(skills),
            fresh_context,
            lease_seconds,
            key,
            list(profiles),
            workspace,
        )
        request = wire.ClaimWork(*who, queue, run, limit, wait)
        return (await self._http.call("POST", "/v1/work/claim", Page[Claim], _keyed(request))).items

    async def claim_one(
        self,
        work_id: str,
        worker: str = "anonymous",
        *,
        tools: Sequence[str] = (),
        skills: Sequence[str] = (),
        fresh_context: bool = False,
        profiles: Sequence[str] = (),
        workspace: bool = False,
        lease_seconds: float | None = None,
        key: str | None = None,
    ) -> Claim:
        """Claim this piece of work. Raises `Conflict` if it is taken."""
        request = wire.ClaimOne(
            worker, list(tools), list(skills), fresh_context, lease_seconds, key, list(profiles), workspace
        )
        return await self._http.call("POST", f"/v1/work/{segment(work_id)}/claim", Claim, _keyed(request))

    async def renew(self, work_id: str, token: str, *, lease_seconds: float | None = None) -> Claim:
        """Extend a lease. Raises `Conflict` if the claim was cancelled or has lapsed."""
        request = wire.Renew(token, lease_seconds)
        return await self._http.call("POST", f"/v1/work/{segment(work_id)}/renew", Claim, request)

    async def submit(
        self,
        work_id: str,
        token: str,
        output: Json,
        *,
        usage: wire.Usage | None = None,
        next: wire.ClaimWork | None = None,
        changes: wire.Changes | None = None,
        messages_read: int | None = None,
    ) -> Receipt:
        """Give the result, and claim `next` in the same call. After `Invalid`, the claim still stands."""
        request = wire.Submit(
            token, _checked(output, "The output"), usage, next and _keyed(next), changes, messages_read
        )
        return await self._http.call("POST", f"/v1/work/{segment(work_id)}/result", Receipt, request)

    async def fail(
        self,
        work_id: str,
        token: str,
        error: str,
        *,
        retryable: bool = True,
        retry_after: float | None = None,
        usage: wire.Usage | None = None,
        next: wire.ClaimWork | None = None,
        counted: bool = True,
        code: wire.FailureCode = "work_failed",
    ) -> Receipt:
        """End this attempt as failed, and claim `next` in the same call."""
        request = wire.Fail(
            token, values.clean(error), retryable, retry_after, usage, next and _keyed(next), counted, code
        )
        return await self._http.call("POST", f"/v1/work/{segment(work_id)}/fail", Receipt, request)

    # Tokens

    async def create_token(
        self, owner: str, roles: list[wire.Role], *, queues: list[str] | None = None
    ) -> wire.NewToken:
        """Make a token. Its secret is in this answer only."""
        request = wire.CreateToken(owner, roles, queues)
        return await self._http.call("POST", "/v1/tokens", wire.NewToken, request, repeatable=False)

    def tokens(self) -> AsyncGenerator[wire.Token, None]:
        return self._items("/v1/tokens", Page[wire.Token], {}, None)

    async def revoke_token(self, token_id: str) -> None:
        await self._http.call("DELETE", f"/v1/tokens/{segment(token_id)}", NoneType, repeatable=False)

    async def sign_in_link(self) -> wire.SignInLink:
        """A link that signs one browser in to the web UI as this client's token."""
        link = await self._http.call("POST", "/v1/sign-in-links", wire.SignInLink)
        return wire.SignInLink(self._http.address.url + link.url, link.expires_at)

    async def _ended(self, run_id: str, deadline: float) -> Run:
        while True:
            left = max(0, deadline - time.monotonic())
            # The server keeps to `wait`. The margin bounds the time spent on one that is away or frozen.
            async with asyncio.timeout(None if left == math.inf else left + 2):
                run = await self.get_run(run_id, wait=round(min(left, limits.LONG_POLL_SECONDS / 2), 3))
            if run.ended:
                return run
            if time.monotonic() >= deadline:
                reason = run.waiting_on.message if run.waiting_on else ""
                raise TimeoutError(f"Run {run_id} has not ended in time, and goes on. {reason}".strip())

    async def _items(
        self, path: str, kind: type[Page[T]], query: Query, limit: int | None
    ) -> AsyncGenerator[T, None]:
        left, cursor = math.inf if limit is None else limit, None
        while left > 0:
            paging = {**query, "limit": min(left, _PAGE), "cursor": cursor}
            page = await self._http.call("GET", path, kind, query=paging)
            for item in page.items:
                yield item
            left, cursor = left - len(page.items), page.next_cursor
            if cursor is None:
                return


Keyed = TypeVar("Keyed", bound=wire.ClaimOne | wire.StartRun)


def new_key() -> str:
    """A key that makes a request safe to repeat. Time-ordered, so the server's index grows at one end."""
    return str(uuid7())


def _keyed(request: Keyed) -> Keyed:
    return replace(request, key=new_key()) if request.key is None else request


def _checked(value: Json, what: str) -> Raw:
    return Raw(values.submitted(value, what).text)


def _sendable(start: wire.StartRun, what: str) -> wire.StartRun:
    return _keyed(replace(start, input=_checked(start.input, what)))


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout
