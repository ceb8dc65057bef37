"""Publishing workflows, and reading what has been published."""

import asyncio
import re

import msgspec

from turnout import values, wire
from turnout.definition.loading import Loaded, load
from turnout.definition.plan import Plan
from turnout.definition.wording import suggest
from turnout.errors import Invalid, NotFound
from turnout.service import ids
from turnout.service.access import Caller, require
from turnout.service.paging import page
from turnout.store.batch import new_id
from turnout.store.connections import Connection, fetch
from turnout.store.lanes import add_lanes
from turnout.store.postgres import Store

_NEWEST = 2**31 - 1


def by_id_or_name(workflow: str) -> dict[str, str | None]:
    return {"id": workflow if ids.is_uuid(workflow) else None, "name": values.clean(workflow)}


class Workflows:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def validate(self, content: bytes, file: str | None) -> Loaded:
        loaded = await asyncio.to_thread(load, content, file)
        await self._store.using(lambda connection: self._pin(connection, loaded))
        return loaded

    async def publish(self, caller: Caller, content: bytes, file: str | None) -> wire.Published:
        require(caller, "publish a workflow", "admin")
        loaded = await asyncio.to_thread(load, content, file)

        async def in_transaction(connection: Connection) -> wire.Published:
            async with connection.transaction():
                await fetch(connection, "lock_catalog")
                return await self._add_version(connection, caller, loaded)

        return await self._store.using(in_transaction)

    async def plan(self, workflow: str, version: int | None = None) -> Plan:
        async def find(connection: Connection) -> Plan:
            return await self._store.plans.get(connection, await _version_id(connection, workflow, version))

        return await self._store.using(find)

    async def get(self, workflow: str) -> wire.Workflow:
        rows = await self._store.fetch("get_workflow", **by_id_or_name(workflow))
        if not rows:
            raise await self._store.using(lambda connection: _unknown(connection, workflow))
        *columns, definition, _ = rows[0]
        return wire.Workflow(*columns, definition=definition and msgspec.Raw(definition))  # type: ignore[misc]

    async def list(self, limit: int, cursor: str | None) -> wire.Page[wire.Workflow]:
        rows = await self._store.fetch("list_workflows", after=values.clean(cursor or ""), limit=limit + 1)
        return page([wire.Workflow(*row) for row in rows], limit, lambda workflow: workflow.name)

    async def versions(self, workflow: str, limit: int, cursor: str | None) -> wire.Page[wire.Version]:
        found = by_id_or_name((await self.get(workflow)).id)
        newest = ids.number_cursor(cursor, _NEWEST)
        rows = await self._store.fetch(
            "list_versions", **found, newest=newest, limit=limit + 1, with_definition=False
        )
        return page([wire.Version(*row) for row in rows], limit, lambda version: version.version - 1)

    async def version(self, workflow: str, version: int) -> wire.Version:
        await self._store.using(lambda connection: _version_id(connection, workflow, version))
        [(*columns, definition)] = await self._store.fetch(
            "list_versions", **by_id_or_name(workflow), newest=version, limit=1, with_definition=True
        )
        return wire.Version(*columns, definition=msgspec.Raw(definition))  # type: ignore[misc]

    async def _add_version(self, connection: Connection, caller: Caller, loaded: Loaded) -> wire.Published:
        definition, text = loaded.definition, values.dumps(loaded.data)
        pins = await self._pin(connection, loaded)
        for id, _, _, _, latest, _, _, *stored in await fetch(
            connection, "get_workflow", id=None, name=definition.name
        ):
            if stored == [text, pins]:
                return wire.Published(id, definition.name, latest, created=False)
        children = {reference: await self._store.plans.get(connection, id) for reference, id in pins.items()}
        await add_lanes(
            connection, Plan(definition, children, workflow_id="", version_id=0, version=0).lanes()
        )
        [(id, version)] = await fetch(
            connection,
            "add_version",
            id=new_id(),
            name=definition.name,
            title=definition.title and values.clean(definition.title),
            description=definition.description and values.clean(definition.description),
            definition=text,
            pins=values.dumps(pins),
            by=caller.owner,
        )
        return wire.Published(id, definition.name, version, created=True)

    async def _pin(self, connection: Connection, loaded: Loaded) -> dict[str, int]:
        pins, problems = {}, []
        for reference in loaded.children:
            name, _, version = reference.partition("@")
            try:
                pins[reference] = await _version_id(connection, name, int(version) if version else None)
            except NotFound as missing:
                problems.append(loaded.problem_at_child(reference, missing.message))
        if problems:
            raise Invalid("invalid_workflow", "The workflow names children that are not published.", problems)
        return pins


async def _version_id(connection: Connection, workflow: str, version: int | None) -> int:
    rows = await fetch(connection, "find_version", **by_id_or_name(workflow), version=version)
    if not rows:
        raise await _unknown(connection, workflow)
    [(latest, version_id)] = rows
    if version_id is None:
        raise NotFound(
            "version_not_found", f'Workflow "{workflow}" has no version {version}. Its latest is {latest}.'
        )
    return int(version_id)


async def _unknown(connection: Connection, workflow: str) -> NotFound:
    names = [name for (name,) in await fetch(connection, "workflow_names")]
    shown = re.sub(r"\s+", " ", values.clean(workflow, 100))
    return NotFound("workflow_not_found", f'No workflow "{shown}" has been published.{suggest(shown, names)}')
