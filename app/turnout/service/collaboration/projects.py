"""Projects: a title and goals for the runs that are started under a name."""

from collections.abc import Iterable

from turnout import values, wire
from turnout.definition.wording import show, suggest
from turnout.errors import Conflict, NotFound
from turnout.service.access.roles import Caller, require
from turnout.service.catalog.names import check_slug
from turnout.service.paging import fetch_page, page
from turnout.service.runs.start import PROJECT_LABEL, labels_of
from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store
from turnout.wire.projects import Project, PutProject, RunCounts

_SUGGESTED_FROM = 1000


class Projects:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def put(self, caller: Caller, name: str, request: PutProject) -> Project:
        require(caller, "make or change a project", "app")
        check_slug(name, "project", ", and put free text in the title")
        await self._store.fetch(
            "put_project", name=name, title=request.title, goals=request.goals, by=caller.owner
        )
        return await self.get(name)

    async def get(self, name: str) -> Project:
        project = await find_project(self._store, name)
        project.runs = RunCounts(**dict(await self._store.fetch("count_project_runs", name=name)))
        return project

    async def list(self, limit: int, cursor: str | None) -> wire.Page[Project]:
        rows, cut = await fetch_page(
            self._store, "list_projects", after=values.clean(cursor or ""), limit=limit + 1
        )
        return page([Project(*row) for row in rows], limit, lambda project: project.name, cut)

    async def delete(self, caller: Caller, name: str) -> None:
        require(caller, "delete a project", "app")
        await find_project(self._store, name)
        if await self._store.fetch("project_in_use", name=name):
            raise Conflict("project_in_use", f"The project {show(name)} stays for as long as it has runs.")
        await self._store.fetch("delete_project", name=name)


async def find_project(store: Store, name: str) -> Project:
    return await store.using(lambda connection: _read_project(connection, name))


def projects_of(requests: Iterable[wire.StartRun]) -> set[str]:
    return {name for request in requests if (name := labels_of(request).get(PROJECT_LABEL))}


async def refuse_unknown_project(connection: Connection, request: wire.StartRun) -> None:
    for name in projects_of([request]):
        await _read_project(connection, name)


async def _read_project(connection: Connection, name: str) -> Project:
    for row in await fetch(connection, "get_project", name=values.clean(name)):
        return Project(*row)
    known = [row[0] for row in await fetch(connection, "project_names", limit=_SUGGESTED_FROM)]
    raise NotFound(
        "project_not_found",
        f"There is no project {show(name)}.{suggest(name, known)} `turnout projects set NAME` makes one.",
    )
