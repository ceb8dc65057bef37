"""Forks, bulk changes and exports of runs, and /v1/retention."""

from litestar import Router, delete, get, post, put
from litestar.params import FromPath, JSONBody
from litestar.response import Stream

from turnout import wire
from turnout.api.calls import Call


@post("/runs/{run_id:str}/fork", status_code=200, tags=["runs"])
async def fork_run(
    request: Call, run_id: FromPath[str], data: JSONBody[wire.ForkRun] = wire.ForkRun()
) -> wire.Run:
    """Start a new run from a step of this one, with the outputs from before that step."""
    return await request.service.runs.get(await request.service.forks.fork(request.user, run_id, data))


@post("/runs/bulk-cancel", status_code=200, tags=["runs"])
async def cancel_runs(request: Call, data: JSONBody[wire.BulkCancel]) -> wire.BulkResult:
    """Cancel the unfinished roots that match. Call again with `next_cursor` until it is null."""
    return await request.service.bulk.cancel(request.user, data)


@post("/runs/bulk-retry", status_code=200, tags=["runs"])
async def retry_runs(request: Call, data: JSONBody[wire.BulkRetry]) -> wire.BulkResult:
    """Retry the failed roots that match. Call again with `next_cursor` until it is null."""
    return await request.service.bulk.retry(request.user, data)


@get("/runs/{run_id:str}/export", tags=["runs"], media_type="application/json")
async def export_run(request: Call, run_id: FromPath[str]) -> Stream:
    """The run's whole tree as one document: runs with their steps and attempts, definitions and events."""
    return Stream(await request.service.run_exports.export(run_id), media_type="application/json")


@get("/retention", tags=["retention"])
async def get_retention(request: Call) -> wire.Retention:
    """How long finished runs are kept. `keep_seconds` is null if that is for ever."""
    return await request.service.retention.get(request.user)


@put("/retention", tags=["retention"])
async def set_retention(request: Call, data: JSONBody[wire.SetRetention]) -> wire.Retention:
    """Remove each tree once its root has been finished for this long."""
    return await request.service.retention.set(request.user, data)


@delete("/retention", tags=["retention"])
async def turn_off_retention(request: Call) -> None:
    """Keep every run."""
    await request.service.retention.turn_off(request.user)


router = Router(
    "/v1",
    route_handlers=[
        fork_run,
        cancel_runs,
        retry_runs,
        export_run,
        get_retention,
        set_retention,
        turn_off_retention,
    ],
)
