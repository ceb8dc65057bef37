"""/v1/tasks"""

from litestar import Router, get

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit


@get()
async def list_tasks(request: Call, limit: Limit = 100, cursor: Cursor = None) -> wire.Page[wire.Task]:
    """The tasks that have been registered, by name. `POST /v1/runs` starts one."""
    return await request.service.tasks.list(limit, cursor)


router = Router("/v1/tasks", tags=["tasks"], route_handlers=[list_tasks])
