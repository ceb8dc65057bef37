"""/v1/workflows, and the calls that take whole definitions.

Nothing but names and ids stands directly under /v1/workflows, so that a workflow may have any name.
"""

from dataclasses import dataclass
from typing import Annotated, Any

from litestar import Router, get, patch, post
from litestar.openapi.spec import OpenAPIMediaType, OpenAPIType, Operation, RequestBody, Schema
from litestar.params import FromPath, JSONBody, PathParameter, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit, routes_in
from turnout.definition.model.editor_schema import workflow_schema
from turnout.service.catalog.diffs import Side

File = Annotated[
    str | None, QueryParameter(description="The name to give the file in problems.", max_length=1000)
]
Search = Annotated[
    str | None,
    QueryParameter(description="Words that the name, title or description must have.", max_length=1000),
]
Archived = Annotated[bool, QueryParameter(description="True lists the archived workflows instead.")]
VersionOrDraft = Annotated[
    str | None, QueryParameter(description="A version, or `draft`.", pattern=r"^(draft|[1-9][0-9]{0,8})$")
]
Version = Annotated[int | None, QueryParameter(ge=1, le=2**31 - 1, description="By default, the latest.")]


@dataclass
class _TakesDefinition(Operation):
    def __post_init__(self) -> None:
        content = {
            "application/json": OpenAPIMediaType(Schema(type=OpenAPIType.OBJECT)),
            "application/yaml": OpenAPIMediaType(Schema(type=OpenAPIType.STRING)),
        }
        self.request_body = RequestBody(content, "A workflow definition.", required=True)


@post("/workflows", status_code=200, operation_class=_TakesDefinition)
async def publish_workflow(request: Call, file: File = None) -> wire.Published:
    """Publish a definition. It makes no new version if, with its children pinned, it equals the latest."""
    return await request.service.workflows.publish(request.user, await request.body(), file)


@post("/publications", status_code=200)
async def publish_workflows(request: Call, data: JSONBody[wire.PublishAll]) -> wire.Page[wire.Published]:
    """Publish several definitions, all or none, with children before their parents."""
    return wire.Page(await request.service.workflows.publish_all(request.user, data.workflows))


@post("/validations", status_code=200, operation_class=_TakesDefinition)
async def validate_workflow(request: Call, file: File = None) -> dict[str, str]:
    """Check a definition as publishing would, and change nothing."""
    return {"name": (await request.service.workflows.validate(await request.body(), file)).definition.name}


@get("/workflow.schema.json", opt={"public": True}, security=[{}])
async def get_workflow_schema() -> dict[str, Any]:
    """The JSON Schema of a workflow file. It needs no token, so that an editor can fetch it."""
    return workflow_schema()


@get("/workflows")
async def list_workflows(
    request: Call,
    search: Search = None,
    archived: Archived = False,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> wire.Page[wire.Workflow]:
    """Workflows by name, without their definitions."""
    return await request.service.workflows.list(limit, cursor, search=search, archived=archived)


@get("/workflows/{workflow:str}")
async def get_workflow(request: Call, workflow: FromPath[str]) -> wire.Workflow:
    """A workflow by id or name, with its latest definition."""
    return await request.service.workflows.get(workflow)


@get("/workflows/{workflow:str}/versions")
async def list_versions(
    request: Call, workflow: FromPath[str], limit: Limit = 100, cursor: Cursor = None
) -> wire.Page[wire.Version]:
    """Newest first, without their definitions."""
    return await request.service.workflows.versions(workflow, limit, cursor)


@get("/workflows/{workflow:str}/versions/{version:int}")
async def get_version(
    request: Call, workflow: FromPath[str], version: Annotated[int, PathParameter(ge=1, le=2**31 - 1)]
) -> wire.Version:
    """One version, with its definition and its text."""
    return await request.service.workflows.version(workflow, version)


@patch("/workflows/{workflow:str}")
async def update_workflow(
    request: Call, workflow: FromPath[str], data: JSONBody[wire.UpdateWorkflow]
) -> wire.Workflow:
    """Rename, describe, archive or restore a workflow. Its id and its versions stay."""
    return await request.service.workflows.update(
        request.user, workflow, data.name, data.description, title=data.title, archived=data.archived
    )


@get("/workflows/{workflow:str}/diff")
async def diff_workflow(
    request: Call, workflow: FromPath[str], before: VersionOrDraft = None, after: VersionOrDraft = None
) -> wire.Diff:
    """By default, `after` is the draft or else the latest, and `before` is the version before it."""
    return await request.service.diffs.between(workflow, _side(before), _side(after))


def _side(given: str | None) -> Side | None:
    if given is None:
        return None
    return "draft" if given.startswith("draft") else int(given)


@get("/workflows/{workflow:str}/export")
async def export_workflow(request: Call, workflow: FromPath[str], version: Version = None) -> wire.Export:
    """A version with every version that it pins."""
    return await request.service.exports.export(workflow, version)


@post("/imports", status_code=200)
async def import_workflows(request: Call, data: JSONBody[wire.Export]) -> wire.Page[wire.Published]:
    """Add an export's versions under their own ids and numbers, all or none. A repeat changes nothing."""
    return wire.Page(await request.service.exports.import_(request.user, data))


router = Router("/v1", tags=["workflows"], route_handlers=routes_in(globals()))
