"""Starting, finding, waiting for, cancelling and retrying runs."""

import time
from collections.abc import Sequence

from msgspec import Struct

from turnout import values, wire
from turnout.definition.model.tasks import PREFIX
from turnout.engine.core.state import Run
from turnout.errors import Invalid
from turnout.service import ids
from turnout.service.access.roles import Caller, require
from turnout.service.access.visibility import require_readable
from turnout.service.backpressure import SMALL_ANSWER_BYTES, make_room
from turnout.service.catalog.names import named_by
from turnout.service.catalog.workflows import Workflows
from turnout.service.collaboration.projects import find_project, projects_of
from turnout.service.long_polls import Hangup, LongPolls
from turnout.service.paging import page, read_page, uuid_cursor
from turnout.service.runs import views
from turnout.service.runs.controls import Controls
from turnout.service.runs.start import Start, prepare
from turnout.service.work.backlog import read_takers
from turnout.store import queries
from turnout.store.connections import notifications as topics
from turnout.store.connections.pools import Connection
from turnout.store.postgres import Store
from turnout.store.queries.runs import RunSearch, RunWithValues
from turnout.store.tables.rows import read_runs
from turnout.store.write.loader import no_such_run

_TAKERS_KNOWN_SECONDS = 0.1


class RunFilter(Struct, frozen=True):
    workflow: str | None = None
    status: wire.RunStatus | None = None
    key: str | None = None
    labels: Sequence[str] = ()
    parent: str | None = None
    step: str | None = None
    ids: Sequence[str] = ()


class Runs:
    def __init__(self, store: Store, workflows: Workflows, polls: LongPolls) -> None:
        self._store = store
        self._workflows = workflows
        self._polls = polls
        self.controls = Controls(store)
        self._takers = views.Takers((), frozenset())
        self._takers_stale_at = 0.0

    async def start(
        self, caller: Caller, requests: Sequence[wire.StartRun], *, batch: bool = False
    ) -> list[wire.Run]:
        require(caller, "start a run", "app", "agent")
        names = [(named_by(request), request.version) for request in requests]
        plans = {named: await self._workflows.plan(*named) for named in set(names)}
        if any(plan.name.startswith(PREFIX) for plan in plans.values()):
            require(caller, "start a task", "app")
        for project in projects_of(requests):
            await find_project(self._store, project)
        prepared = [
            prepare(
                request,
                plans[names[index]],
                caller.id,
                f"$.runs[{index}]" if batch else "$",
            )
            for index, request in enumerate(requests)
        ]
        await require_readable(self._store, (id for run in prepared for id in run.after))
        started = await self._store.commit(Start(prepared))
        to_read = [
            run if isinstance(run, str) else run.id for run in started if isinstance(run, str) or run.ended_at
        ]
        read = await self._with_a_page_of_values(to_read) if to_read else {}
        takers = await self._current_takers()
        return [
            read[run]
            if isinstance(run, str)
            else read.get(run.id) or views.run_view(run, new.input.text, None, takers)
            for run, new in zip(started, prepared, strict=True)
        ]

    async def get(
        self, id: str, wait: float = 0, hangup: Hangup | None = None, with_values: bool = True
    ) -> wire.Run:
        """Return a run. With `wait`, first wait up to that many seconds for it to end."""
        id = ids.run_id(id)

        async def read(room: int | None) -> tuple[wire.Run, int]:
            """Return the run and the size of its values, which are left out if that is over `room`."""

            async def with_plan(connection: Connection) -> tuple[Run, RunWithValues, int]:
                if (found := await queries.get_run(connection, id, with_values, room)) is None:
                    raise no_such_run(id)
                [run] = await read_runs(connection, self._store.plans, [found[0]])
                return run, *found

            run, row, size = await self._store.using(with_plan, by_key=True)
            return (await self._views([run], [row]))[0], size

        run, size = await self._polls.until(
            lambda: read(SMALL_ANSWER_BYTES), lambda found: found[0].ended, topics.run_ended(id), wait, hangup
        )
        if size > SMALL_ANSWER_BYTES:
            await make_room(size)
            run, _ = await read(None)
        if run.waiting_on is not None and run.waiting_on.reason == "children":
            await self._explain_children(run, run.waiting_on)
        return run

    async def search(
        self, filter: RunFilter, limit: int, cursor: str | None, with_values: bool = True
    ) -> wire.Page[wire.Run]:
        parent, step = (
            ids.step_id(filter.step) if filter.step else (filter.parent and ids.run_id(filter.parent), None)
        )
        search = RunSearch(
            workflow=filter.workflow and (await self._workflows.get(filter.workflow)).id,
            status=filter.status,
            key=filter.key and values.clean(filter.key),
            labels=_labels(filter.labels),
            ids=[ids.run_id(id) for id in filter.ids] or None,
            after=uuid_cursor(cursor),
            limit=limit + 1,
            values=with_values,
        )
        if parent:
            rows, cut = await read_page(queries.list_children, self._store, search, parent, step)
        else:
            rows, cut = await read_page(queries.list_roots, self._store, search)
        return await self._page(rows, cut, limit)

    async def unknown_outcomes(
        self, limit: int, cursor: str | None, run: str | None = None
    ) -> wire.Page[wire.Run]:
        after, run = uuid_cursor(cursor), run and ids.run_id(run)
        rows, cut = await read_page(queries.list_unknown_outcomes, self._store, run, after, limit + 1)
        return await self._page(rows, cut, limit)

    async def cancel(self, caller: Caller, id: str) -> wire.Run:
        await self.controls.cancel(caller, id)
        return await self.get(id)

    async def retry(self, caller: Caller, id: str, request: wire.RetryRun) -> wire.Run:
        await self.controls.retry(caller, id, request)
        return await self.get(id)

    async def pause(self, caller: Caller, id: str) -> wire.Run:
        await self.controls.pause(caller, id)
        return await self.get(id)

    async def resume(self, caller: Caller, id: str) -> wire.Run:
        await self.controls.resume(caller, id)
        return await self.get(id)

    async def signal(self, caller: Caller, id: str, name: str, request: wire.SendSignal) -> wire.Run:
        await self.controls.signal(caller, id, name, request)
        return await self.get(id)

    async def _page(self, rows: list[RunWithValues], cut: bool, limit: int) -> wire.Page[wire.Run]:
        runs = await self._store.using(lambda connection: read_runs(connection, self._store.plans, rows))
        return page(await self._views(runs, rows), limit, lambda run: run.id, cut)

    async def _with_a_page_of_values(self, ids: list[str]) -> dict[str, wire.Run]:
        """Return these runs by id. Those that would overfill a page come without their input and output."""
        rows, cut = await read_page(queries.page_of_runs, self._store, ids, values=True)
        found = await self._page(rows, cut, len(ids))
        runs = {run.id: run for run in found.items}
        if rest := [id for id in ids if id not in runs]:
            runs |= {run.id: run for run in await self._without_values(rest)}
        return runs

    async def _without_values(self, ids: list[str]) -> list[wire.Run]:
        async def read(connection: Connection) -> tuple[list[Run], list[RunWithValues]]:
            rows = await queries.get_runs(connection, ids, values=False)
            return await read_runs(connection, self._store.plans, rows), rows

        return await self._views(*await self._store.using(read, by_key=True))

    async def _views(self, runs: list[Run], rows: list[RunWithValues]) -> list[wire.Run]:
        takers = self._takers if all(run.ended_at for run in runs) else await self._current_takers()
        return [
            views.run_view(run, row.input, row.output, takers) for run, row in zip(runs, rows, strict=True)
        ]

    async def _explain_children(self, run: wire.Run, waiting: wire.Waiting) -> None:
        if id := await queries.some_waiting_descendant(self._store, run.root_id, run.id):
            for descendant in await self._without_values([id]):
                if below := descendant.waiting_on:
                    waiting.below = below
                    waiting.message += f' At "{below.node}": {below.message}'

    async def _current_takers(self) -> views.Takers:
        if time.monotonic() > self._takers_stale_at:
            self._takers = await read_takers(self._store)
            self._takers_stale_at = time.monotonic() + _TAKERS_KNOWN_SECONDS
        return self._takers


def _labels(filters: Sequence[str]) -> dict[str, str] | None:
    if any("=" not in label for label in filters):
        raise Invalid("invalid_request", "Write a label filter as name=value.")
    return dict(values.clean(label).split("=", 1) for label in filters) or None
