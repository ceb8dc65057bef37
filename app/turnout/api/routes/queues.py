"""/v1/queues"""

from litestar import Router, get, post
from litestar.params import FromPath

from turnout import wire
from turnout.api.calls import Call


@get()
async def list_queues(request: Call) -> wire.Page[wire.Queue]:
    """Every queue that a workflow or a task uses, with how much work is in it."""
    return wire.Page(await request.service.queues.all())


@post("/{queue:str}/pause", status_code=200)
async def pause_queue(request: Call, queue: FromPath[str]) -> wire.Queue:
    """Stop all claims from the queue. Live claims may finish."""
    return await request.service.queues.set_paused(request.user, queue, True)


@post("/{queue:str}/resume", status_code=200)
async def resume_queue(request: Call, queue: FromPath[str]) -> wire.Queue:
    """Let the queue's work be claimed again."""
    return await request.service.queues.set_paused(request.user, queue, False)


router = Router("/v1/queues", tags=["queues"], route_handlers=[list_queues, pause_queue, resume_queue])
