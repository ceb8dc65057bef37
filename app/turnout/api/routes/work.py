"""/v1/work"""

from typing import Annotated

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit
from turnout.api.middleware.fast_path import direct
from turnout.service.work.operations import WorkFilter


@get()
async def list_work(
    request: Call,
    run: Annotated[
        str | None, QueryParameter(description="Only work of this run and its descendants.")
    ] = None,
    queue: FromQuery[list[str] | None] = None,
    kind: Annotated[list[str] | None, QueryParameter(description="By default, agent.")] = None,
    status: FromQuery[wire.WorkStatus] = "available",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> wire.Page[wire.Work]:
    """Open work, in the order in which it is handed out."""
    filter = WorkFilter(run or None, queue or (), kind or (), status)
    return await request.service.work.search(request.user, filter, limit, cursor)


@post("/claim", status_code=200, middleware=[direct])
async def claim_work(
    request: Call, data: JSONBody[wire.ClaimWork] = wire.ClaimWork()
) -> wire.Page[wire.Claim]:
    """Claim the next agent work that these capabilities allow."""
    return wire.Page(await request.service.work.claim(request.user, data, request.hangup))


@get("/{work_id:str}")
async def get_work(request: Call, work_id: FromPath[str]) -> wire.Work:
    """One piece of open work."""
    return await request.service.work.get(work_id)


@post("/{work_id:str}/claim", status_code=200)
async def claim_one(
    request: Call, work_id: FromPath[str], data: JSONBody[wire.ClaimOne] = wire.ClaimOne()
) -> wire.Claim:
    """Claim this work. 409 if it is taken; 422 names what the claimant lacks."""
    return await request.service.work.claim_one(request.user, work_id, data)


@post("/{work_id:str}/renew", status_code=200, middleware=[direct])
async def renew_claim(request: Call, work_id: FromPath[str], data: JSONBody[wire.Renew]) -> wire.Claim:
    """Extend the lease from now, by default by the claim's own length."""
    return await request.service.work.renew(request.user, work_id, data)


@post("/{work_id:str}/result", status_code=200, middleware=[direct])
async def submit_result(request: Call, work_id: FromPath[str], data: JSONBody[wire.Submit]) -> wire.Receipt:
    """Finish the work, and with `next` claim more. 422 for a broken contract: the claim stands."""
    return await request.service.work.submit(request.user, work_id, data, request.hangup)


@post("/{work_id:str}/fail", status_code=200)
async def fail_work(request: Call, work_id: FromPath[str], data: JSONBody[wire.Fail]) -> wire.Receipt:
    """End the attempt as failed. The work is offered again after a delay, while it has attempts left."""
    return await request.service.work.fail(request.user, work_id, data, request.hangup)


@post("/{work_id:str}/answer", status_code=200)
async def answer_work(
    request: Call, work_id: FromPath[str], data: JSONBody[wire.GiveAnswer]
) -> wire.AnswerReceipt:
    """Answer human work, as the token's owner. Approvals add up only when they agree."""
    return await request.service.work.answer(request.user, work_id, data)


router = Router(
    "/v1/work",
    tags=["work"],
    route_handlers=[
        list_work,
        claim_work,
        get_work,
        claim_one,
        renew_claim,
        submit_result,
        fail_work,
        answer_work,
    ],
)
