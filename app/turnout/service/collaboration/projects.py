"""Projects: a title and goals for the runs that are started under a name."""

from collections.abc import Iterable

from turnout import values, wire
from turnout.definition.wording import show, suggest
from turnout.errors import Conflict, NotFound
from turnout.service.access.roles import Caller, require
from turnout.service.base import Operations
from turnout.service.catalog.names import check_slug
from turnout.service.paging import page, read_page
from turnout.service.runs.start import PROJECT_LABEL, labels_of
from turnout.store import queries
from turnout.store.queries.binding import Db
from turnout.wire.projects import Project, PutProject, RunCounts

_SUGGESTED_FROM = 1000


class Projects(Operations):
    async def put(self, caller: Caller, name: str, request: PutProject) -> Project:
        require(caller, "make or change a project", "app")
        check_slug(name, "project", ", and put free text in the title")
        await queries.put_project(self._store, name, request.title, request.goals, caller.owner)
        return await self.get(name)

    async def get(self, name: str) -> Project:
        project = await find_project(self._store, name)
        project.runs = RunCounts(**await queries.count_project_runs(self._store, name))
        return project

    async def list(self, limit: int, cursor: str | None) -> wire.Page[Project]:
        rows, cut = await read_page(queries.list_projects, self._store, values.clean(cursor or ""), limit + 1)
        return page([Project(*row) for row in rows], limit, lambda project: project.name, cut)

    async def delete(self, caller: Caller, name: str) -> None:
        require(caller, "delete a project", "app")
        await find_project(self._store, name)
        if await queries.project_in_use(self._store, name):
            raise Conflict("project_in_use", f"The project {show(name)} stays for as long as it has runs.")
        await queries.delete_project(self._store, name)


async def refuse_unknown_projects(db: Db, requests: Iterable[wire.StartRun]) -> None:
    for name in {name for request in requests if (name := labels_of(request).get(PROJECT_LABEL))}:
        await find_project(db, name)


async def find_project(db: Db, name: str) -> Project:
    if row := await queries.get_project(db, values.clean(name)):
        return Project(*row)
    known = await queries.project_names(db, _SUGGESTED_FROM)
    raise NotFound(
        "project_not_found",
        f"There is no project {show(name)}.{suggest(name, known)} `turnout projects set NAME` makes one.",
    )
