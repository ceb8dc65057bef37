"""Cells that are given by themselves, and the catalog as a caller sees it."""

import asyncio
from collections.abc import Iterator

import msgspec

from turnout import wire
from turnout.definition.lanes import Capabilities
from turnout.definition.plan import Plan
from turnout.definition.signatures import BUILT_IN_SIGNATURES, COMMON_TYPES, signatures
from turnout.definition.tools import CELL_WORKFLOW, TOOL_PREFIX, cell_workflow
from turnout.service import tools
from turnout.service.access import Caller, require
from turnout.service.runs import Runs
from turnout.service.tools import Listed
from turnout.store.connections import Connection
from turnout.store.postgres import Store

_HOW = """\
# A cell is the body of an async Python function. It sees `input`, awaits these tools, and returns JSON.
# gather(...) makes calls at once. A call that fails raises ToolError."""


class Cells:
    def __init__(self, store: Store, runs: Runs) -> None:
        self._store = store
        self._runs = runs
        self._stored = False

    async def start(self, caller: Caller, request: wire.StartCell) -> wire.Run:
        require(caller, "run a cell", "app", "agent")
        if not self._stored:
            await tools.ensured(self._store, CELL_WORKFLOW, cell_workflow())
            self._stored = True
        given = {"code": request.code, "input": request.input}
        start = wire.StartRun(CELL_WORKFLOW, given, None, request.key, request.priority, request.labels)
        [run] = await self._runs.start(caller, [start])
        return run

    async def catalog(self, caller: Caller, search: str | None = None) -> wire.Catalog:
        """`search` keeps the tools whose name or description has each of its words."""

        async def read(connection: Connection) -> list[tuple[Listed, Plan]]:
            return [
                (tool, await self._store.plans.get(connection, tool.version_id))
                for tool in (await tools.listed(connection)).values()
                if not tool.refusal(caller.roles)
            ]

        allowed = await self._store.using(read)
        [(workers, _)] = await self._store.fetch("takers")
        serving = [msgspec.json.decode(worker, type=Capabilities) for worker in workers]
        words = (search or "").casefold().split()
        entries = [
            entry
            for entry in await asyncio.to_thread(list, _entries(allowed, serving))
            if all(word in f"{entry.name} {entry.description or ''}".casefold() for word in words)
        ]
        return wire.Catalog(entries, "\n\n".join([_HOW, COMMON_TYPES, *map(_as_python, entries)]))


def _entries(allowed: list[tuple[Listed, Plan]], serving: list[Capabilities]) -> Iterator[wire.CatalogEntry]:
    for name, (text, description) in BUILT_IN_SIGNATURES.items():
        yield wire.CatalogEntry(name, text, description, "allow", True)
    written = signatures((tool.name, plan.definition) for tool, plan in allowed)
    for (tool, plan), signature in zip(allowed, written, strict=True):
        lanes = [lane for lane in plan.lanes() if (lane.task or "").startswith(TOOL_PREFIX)]
        yield wire.CatalogEntry(
            tool.name,
            str(signature),
            "\n".join(filter(None, [plan.definition.description, *signature.notes])) or None,
            "allow" if tool.approval == "allow" else "ask",
            all(any(not worker.lacks(lane) for worker in serving) for lane in lanes),
        )


def _as_python(entry: wire.CatalogEntry) -> str:
    notes = (entry.description or "").splitlines()
    notes += ["A person must approve each call."] if entry.approval == "ask" else []
    notes += [] if entry.available else ["No running worker serves it, so a call would wait."]
    return "\n".join([entry.signature, *(f"    # {line}".rstrip() for line in notes)])
