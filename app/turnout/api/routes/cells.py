"""/v1/cells"""

from typing import Annotated

from litestar import Router, get, post
from litestar.params import JSONBody, QueryParameter
from msgspec.structs import force_setattr

from turnout import wire
from turnout.api.calls import Call, Wait

_WAIT_SECONDS = 25


@post(status_code=200)
async def run_cell(
    request: Call, data: JSONBody[wire.StartCell], wait: Wait = _WAIT_SECONDS
) -> wire.Run | wire.Catalog:
    """Start a cell, and give its run once it has ended or `wait` is over. With no code: the catalog."""
    if not (data.code or "").strip():
        return await request.service.cells.catalog(request.user)
    run = await request.service.cells.start(request.user, data)
    if not wait or run.ended:
        return run
    # Or a large input would stay in memory for the whole long poll.
    force_setattr(data, "input", None)
    run.input = None
    request.drop_body()
    return await request.service.runs.get(run.id, wait, request.hangup)


@get("/catalog")
async def get_catalog(
    request: Call,
    search: Annotated[str | None, QueryParameter(description="Words in a name or description.")] = None,
) -> wire.Catalog:
    """What this token's cells may call, as typed signatures."""
    return await request.service.cells.catalog(request.user, search)


router = Router("/v1/cells", tags=["cells"], route_handlers=[run_cell, get_catalog])
