"""The routes for drafts."""

from typing import Annotated

from litestar import Router, delete, get, post, put
from litestar.params import FromPath, JSONBody, QueryParameter

from turnout import wire
from turnout.api.calls import Call, routes_in

Revision = Annotated[int, QueryParameter(description="The revision that was last read.")]


@post("/drafts", status_code=200)
async def create_draft(request: Call, data: JSONBody[wire.CreateDraft]) -> wire.Draft:
    """Begin a new workflow as a draft. Its content may be incomplete, or absent."""
    return await request.service.drafts.create(request.user, data.name, data.description, data.content)


@post("/workflows/{workflow:str}/clone", status_code=200)
async def clone_workflow(
    request: Call, workflow: FromPath[str], data: JSONBody[wire.CloneWorkflow]
) -> wire.Draft:
    """Begin a new workflow from a copy of this one's draft, or of one of its versions."""
    return await request.service.drafts.clone(request.user, workflow, data.name, data.version)


@get("/workflows/{workflow:str}/draft")
async def get_draft(request: Call, workflow: FromPath[str]) -> wire.Draft:
    """The text as it stands, with its data if it parses, and the problems that publishing would find."""
    return await request.service.drafts.get(workflow)


@put("/workflows/{workflow:str}/draft")
async def save_draft(request: Call, workflow: FromPath[str], data: JSONBody[wire.SaveDraft]) -> wire.Draft:
    """Replace the draft, sound or not. 409 `stale_revision` if it has changed since `revision`."""
    return await request.service.drafts.save(request.user, workflow, data.content, data.revision)


@delete("/workflows/{workflow:str}/draft")
async def discard_draft(request: Call, workflow: FromPath[str], revision: Revision) -> None:
    """Go back to the published text. A workflow that was never published is removed."""
    await request.service.drafts.discard(request.user, workflow, revision)


@post("/workflows/{workflow:str}/draft/publish", status_code=200)
async def publish_draft(
    request: Call, workflow: FromPath[str], data: JSONBody[wire.PublishDraft | None] = None
) -> wire.Published:
    """Publish the draft. With `revision`, only if it has not changed since."""
    return await request.service.drafts.publish(request.user, workflow, data.revision if data else None)


router = Router("/v1", tags=["workflows"], route_handlers=routes_in(globals()))
