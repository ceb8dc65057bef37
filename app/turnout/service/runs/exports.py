"""A whole tree as one JSON document, read and written a few megabytes at a time."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any

import msgspec

from turnout import limits, wire
from turnout.definition.plan import Plan
from turnout.service import ids
from turnout.service.backpressure import make_room
from turnout.service.base import Operations
from turnout.service.catalog.workflows import Workflows
from turnout.service.runs import views
from turnout.service.runs.history import History
from turnout.service.runs.step_views import fold_steps
from turnout.store import queries
from turnout.store.tables.rows import read_runs
from turnout.store.write.loader import no_such_run

_encode = msgspec.json.encode
_PAGE = 500
_PAGE_BYTES = 4 * limits.MIB
_ENTRY_BYTES = 500  # what an entry costs in memory, apart from its value
_NOBODY = views.Takers((), frozenset())


class RunExports(Operations):
    _workflows: Workflows
    _history: History

    async def export(self, id: str) -> AsyncIterator[bytes]:
        """Check that the run exists, and return its tree's document, which is read as it is consumed."""
        if extent := await queries.tree_extent(self._store, ids.run_id(id)):
            return self._document(*extent)
        raise no_such_run(id)

    async def _document(self, root_id: str, last_seq: int, now: datetime) -> AsyncIterator[bytes]:
        plans: set[Plan] = set()
        yield _opened({"turnout_run_export": 1, "root_id": root_id, "exported_at": now}, b"runs") + b"\n"
        async for group, steps_per_page in self._groups(root_id, last_seq):
            if group[0] != root_id:
                yield b",\n"
            async for part in self._runs(group, steps_per_page, plans):
                yield part

        yield b'\n],"definitions":[\n'
        for index, (workflow, version) in enumerate(sorted({(p.workflow_id, p.version) for p in plans})):
            yield _listed([await self._workflows.version(workflow, version)], first=not index)

        yield b'\n],"events":[\n'
        after = 0
        while after < last_seq:
            events = await self._history.events(root_id, after, min(_PAGE, last_seq - after))
            yield _listed(events.items, first=not after)
            after = int(events.next_cursor or last_seq)
        # Retention takes the root first. So if that is still here, nothing above was missing.
        await self._history.locate(root_id)
        yield b"\n]}\n"

    async def _groups(self, root_id: str, last_seq: int) -> AsyncIterator[tuple[list[str], int | None]]:
        """Yield groups of runs to read together. A large run comes alone, with its steps per page."""
        after = 0
        while rows := await queries.runs_to_export(self._store, root_id, after, last_seq, _PAGE):
            after, group, total = rows[-1].seq, list[str](), 0
            for _, run_id, entries, largest in rows:
                size = entries * (largest + _ENTRY_BYTES)
                if group and total + size > _PAGE_BYTES:
                    yield group, None
                    group, total = [], 0
                if size > _PAGE_BYTES:
                    yield [run_id], max(1, min(_PAGE, _PAGE_BYTES // (2 * largest + _ENTRY_BYTES)))
                else:
                    group.append(run_id)
                    total += size
            if group:
                yield group, None

    async def _runs(
        self, group: list[str], steps_per_page: int | None, plans: set[Plan]
    ) -> AsyncIterator[bytes]:
        await make_room(2 * _PAGE_BYTES)
        written = await self._read(group, plans, with_steps=not steps_per_page)
        if len(written) < len(group):
            raise no_such_run(group[0])
        yield b"]},\n".join(written[id] for id in group)
        cursor = None
        while steps_per_page:
            page: wire.Page[wire.Step] = await self._history.steps(group[0], steps_per_page, cursor)
            yield _listed(page.items, first=cursor is None)
            if (cursor := page.next_cursor) is None:
                break
        yield b"]}"

    async def _read(self, group: list[str], plans: set[Plan], *, with_steps: bool) -> dict[str, bytes]:
        """Encode each run, leaving its list of steps open, and add its plan to `plans`."""
        rows = await queries.get_runs(self._store, group, values=True)
        entries = defaultdict(list)
        for entry in await queries.step_entries_of_runs(self._store, group) if with_steps else ():
            entries[entry.run_id].append(entry)
        written = {}
        for run, row in zip(await read_runs(self._store, self._store.plans, rows), rows, strict=True):
            plans.add(run.graph.plan)
            fields = msgspec.structs.asdict(views.run_view(run, row.input, row.output, _NOBODY))
            del fields["waiting_on"]
            steps = _listed(fold_steps(run, entries[run.id]), first=True)
            written[run.id] = _opened(fields, b"steps") + steps
        return written


def _opened(fields: dict[str, Any], list_name: bytes) -> bytes:
    """Encode these fields as an unfinished object, which ends with the opening of the named list."""
    return _encode(fields)[:-1] + b',"' + list_name + b'":['


def _listed(items: Sequence[object], *, first: bool) -> bytes:
    return (b"" if first or not items else b",\n") + b",\n".join(map(_encode, items))
