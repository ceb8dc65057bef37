"""One step: reading it, resolving it if it is in doubt, and its log and conversation."""

from typing import Annotated

from litestar import Router, get, post, put
from litestar.params import FromPath, JSONBody, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit, Wait, routes_in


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
    return await request.service.runs.resolve(request.user, step, data)


@post("/work/{work_id:str}/log", status_code=200, tags=["steps"], opt={"cleaned": "text"})
async def append_log(
    request: Call, work_id: FromPath[str], data: JSONBody[wire.AppendLog]
) -> wire.LogReceipt:
    """Add text to the log of the attempt that the token holds. 409 once that attempt has ended."""
    return await request.service.logs.append(request.user, work_id, data)


@get("/steps/{step_id:str}/log", tags=["steps"])
async def get_log(
    request: Call,
    step_id: FromPath[str],
    cursor: Annotated[str | None, QueryParameter(description="The `cursor` of the answer before.")] = None,
    wait: Wait = 0,
) -> wire.Log:
    """What a step's attempts have logged. With `wait`, the answer comes with new text or the step's end."""
    return await request.service.logs.read(step_id, cursor, wait, request.hangup)


@put("/work/{work_id:str}/conversation", status_code=204, tags=["steps"])
async def save_conversation(
    request: Call, work_id: FromPath[str], data: JSONBody[wire.SaveConversation]
) -> None:
    """Record how to resume the conversation of the work that the token holds."""
    await request.service.conversations.save(request.user, work_id, data)


@get("/steps/{step_id:str}/conversation", tags=["steps"])
async def get_conversation(request: Call, step_id: FromPath[str]) -> wire.Conversation:
    """The latest handle of an agent step's conversation, and an account of what came before."""
    return await request.service.conversations.get(step_id)


router = Router("/v1", route_handlers=routes_in(globals()))
