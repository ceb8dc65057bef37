"""Cells, the catalog of what they can call, and the registered tasks."""

from typing import Annotated

from litestar import Router, get, post
from litestar.params import JSONBody, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit, Wait, routes_in

_WAIT_SECONDS = 25


@post("/cells", status_code=200, tags=["cells"])
async def run_cell(
    request: Call, data: JSONBody[wire.StartCell], wait: Wait = _WAIT_SECONDS
) -> wire.Run | wire.Catalog:
    """Start a cell, and give its run once it has ended or `wait` is over. With no code: the catalog."""
    if not (data.code or "").strip():
        return await request.service.cells.catalog(request.user)
    run = await request.service.cells.start(request.user, data)
    if not wait or run.ended:
        return run
    request.drop_input(data)
    run.input = None
    return await request.service.runs.get(run.id, wait, request.hangup)


@get("/cells/catalog", tags=["cells"])
async def get_catalog(
    request: Call,
    search: Annotated[str | None, QueryParameter(description="Words in a name or description.")] = None,
) -> wire.Catalog:
    """What this token's cells may call, as typed signatures."""
    return await request.service.cells.catalog(request.user, search)


@get("/tasks", tags=["tasks"])
async def list_tasks(request: Call, limit: Limit = 100, cursor: Cursor = None) -> wire.Page[wire.Task]:
    """The tasks that have been registered, by name. `POST /v1/runs` starts one."""
    return await request.service.tasks.list(limit, cursor)


router = Router("/v1", route_handlers=routes_in(globals()))
