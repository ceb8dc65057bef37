"""Logs and conversations: written under /v1/work by a claim's holder, and read under /v1/steps."""

from typing import Annotated

from litestar import Router, get, post, put
from litestar.params import FromPath, JSONBody, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Wait


@post("/work/{work_id:str}/log", status_code=200, opt={"cleaned": "text"})
async def append_log(
    request: Call, work_id: FromPath[str], data: JSONBody[wire.AppendLog]
) -> wire.LogReceipt:
    """Add text to the log of the attempt that the token holds. 409 once that attempt has ended."""
    return await request.service.logs.append(request.user, work_id, data)


@get("/steps/{step_id:str}/log")
async def get_log(
    request: Call,
    step_id: FromPath[str],
    cursor: Annotated[str | None, QueryParameter(description="The `cursor` of the answer before.")] = None,
    wait: Wait = 0,
) -> wire.Log:
    """What a step's attempts have logged. With `wait`, the answer comes with new text or the step's end."""
    return await request.service.logs.read(step_id, cursor, wait, request.hangup)


@put("/work/{work_id:str}/conversation", status_code=204)
async def save_conversation(
    request: Call, work_id: FromPath[str], data: JSONBody[wire.SaveConversation]
) -> None:
    """Record how to resume the conversation of the work that the token holds."""
    await request.service.conversations.save(request.user, work_id, data)


@get("/steps/{step_id:str}/conversation")
async def get_conversation(request: Call, step_id: FromPath[str]) -> wire.Conversation:
    """The latest handle of an agent step's conversation, and an account of what came before."""
    return await request.service.conversations.get(step_id)


router = Router(
    "/v1", tags=["steps"], route_handlers=[append_log, get_log, save_conversation, get_conversation]
)
