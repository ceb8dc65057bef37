"""/v1/runs/{id}/usage"""

from litestar import Router, get
from litestar.params import FromPath

from turnout import wire
from turnout.api.calls import Call


@get("/{run_id:str}/usage")
async def get_usage(request: Call, run_id: FromPath[str]) -> wire.RunUsage:
    """The tokens and cost of a run with its descendants, by model and by node, and its tree's limits."""
    return await request.service.usage.of(run_id)


router = Router("/v1/runs", tags=["runs"], route_handlers=[get_usage])
