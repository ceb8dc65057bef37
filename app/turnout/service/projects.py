"""Projects: a title and goals for the runs that are started under a name."""

import re
from collections.abc import Iterable

from turnout import values, wire
from turnout.definition.models import SLUG
from turnout.definition.wording import show, suggest
from turnout.errors import Conflict, Invalid, NotFound
from turnout.service.access import Caller, require
from turnout.service.paging import page
from turnout.store.postgres import Store
from turnout.wire.projects import Project, PutProject, RunCounts

_NAME_CHARS = 100
_SUGGESTED_FROM = 1000


class Projects:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def put(self, caller: Caller, name: str, request: PutProject) -> Project:
        require(caller, "make or change a project", "app")
        if len(name) > _NAME_CHARS or not re.fullmatch(SLUG, name):
            raise Invalid(
                "invalid_request",
                f"{show(name)} cannot name a project. Use up to {_NAME_CHARS} lower-case letters, digits, "
                "- and _, and put free text in its title.",
            )
        await self._store.fetch(
            "put_project", name=name, title=request.title, goals=request.goals, by=caller.owner
        )
        return await self.get(name)

    async def get(self, name: str) -> Project:
        project = await find_project(self._store, name)
        project.runs = RunCounts(**dict(await self._store.fetch("count_project_runs", name=name)))
        return project

    async def list(self, limit: int, cursor: str | None) -> wire.Page[Project]:
        rows = await self._store.fetch("list_projects", after=values.clean(cursor or ""), limit=limit + 1)
        return page([Project(*row) for row in rows], limit, lambda project: project.name)

    async def delete(self, caller: Caller, name: str) -> None:
        require(caller, "delete a project", "app")
        await find_project(self._store, name)
        if await self._store.fetch("project_roots", name=name, limit=1):
            raise Conflict("project_in_use", f"The project {show(name)} stays for as long as it has runs.")
        await self._store.fetch("delete_project", name=name)


async def find_project(store: Store, name: str) -> Project:
    for row in await store.fetch("get_project", name=values.clean(name)):
        return Project(*row)
    known = [row[0] for row in await store.fetch("list_projects", after="", limit=_SUGGESTED_FROM)]
    raise NotFound(
        "project_not_found",
        f"There is no project {show(name)}.{suggest(name, known)} `turnout projects set NAME` makes one.",
    )


async def refuse_unknown_projects(store: Store, requests: Iterable[wire.StartRun]) -> None:
    for name in {request.project for request in requests if request.project}:
        await find_project(store, name)
