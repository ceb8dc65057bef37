"""Routes for watching runs, queues and workers."""

from typing import Annotated

from litestar import Router, get, post
from litestar.params import FromPath, JSONBody, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit
from turnout.service.monitoring.activity import KEPT_MINUTES
from turnout.service.runs.graphs import graph_of


@get("/runs/{run_id:str}/graph", tags=["runs"])
async def get_run_graph(request: Call, run_id: FromPath[str]) -> wire.RunGraph:
    """The nodes and routes that the run walks, and the latest step at each node."""
    return await graph_of(request.service.store, run_id)


@get("/steps/{step:str}", tags=["runs"])
async def get_step(request: Call, step: FromPath[str]) -> wire.Step:
    """One step, with its input, output and attempts."""
    return await request.service.history.step(step)


@get("/unknown-outcomes", tags=["runs"])
async def list_unknown_outcomes(
    request: Call,
    run: Annotated[str | None, QueryParameter(description="Only those in this run's tree.")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> wire.Page[wire.Run]:
    """Runs, children too, whose own step is in doubt, newest first and without values."""
    return await request.service.runs.unknown_outcomes(limit, cursor, run or None)


@post("/steps/{step:str}/resolve", status_code=200, tags=["runs"])
async def resolve_step(request: Call, step: FromPath[str], data: JSONBody[wire.ResolveStep]) -> wire.Run:
    """Say what became of a step in doubt. Gives the root of its tree, which goes on from there if it can."""
    runs = request.service.runs
    run = await runs.get(await runs.controls.resolve(request.user, step, data), with_values=False)
    return await runs.get(run.root_id)


@get("/queue-activity", tags=["queues"])
async def list_queue_activity(
    request: Call, minutes: Annotated[int, QueryParameter(ge=1, le=KEPT_MINUTES)] = 60
) -> wire.Page[wire.QueueActivity]:
    """Each queue's depth, oldest wait and finished steps, minute by minute up to the present one."""
    return wire.Page(await request.service.activity.queues(minutes))


@get("/workers", tags=["queues"])
async def list_workers(request: Call, limit: Limit = 100, cursor: Cursor = None) -> wire.Page[wire.Worker]:
    """Live `turnout worker` processes, and the agents that hold a claim."""
    return await request.service.activity.workers(limit, cursor)


router = Router(
    "/v1",
    route_handlers=[
        get_run_graph,
        get_step,
        resolve_step,
        list_unknown_outcomes,
        list_queue_activity,
        list_workers,
    ],
)
