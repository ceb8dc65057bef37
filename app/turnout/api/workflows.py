"""/v1/workflows"""

from dataclasses import dataclass
from typing import Annotated

from litestar import Router, get, post
from litestar.openapi.spec import OpenAPIMediaType, OpenAPIType, Operation, RequestBody, Schema
from litestar.params import FromPath, PathParameter, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit

File = Annotated[
    str | None, QueryParameter(description="The name to give the file in problems.", max_length=1000)
]


@dataclass
class _TakesDefinition(Operation):
    def __post_init__(self) -> None:
        self.request_body = RequestBody(
            {
                "application/json": OpenAPIMediaType(Schema(type=OpenAPIType.OBJECT)),
                "application/yaml": OpenAPIMediaType(Schema(type=OpenAPIType.STRING)),
            },
            "A workflow definition.",
            required=True,
        )


@post(status_code=200, operation_class=_TakesDefinition)
async def publish_workflow(request: Call, file: File = None) -> wire.Published:
    """Publish a definition. It makes no new version if, with its children pinned, it equals the latest."""
    return await request.service.workflows.publish(request.user, await request.body(), file)


@post("/validate", status_code=200, operation_class=_TakesDefinition)
async def validate_workflow(request: Call, file: File = None) -> dict[str, str]:
    """Check a definition as publishing would, and change nothing."""
    return {"name": (await request.service.workflows.validate(await request.body(), file)).definition.name}


@get()
async def list_workflows(
    request: Call, limit: Limit = 100, cursor: Cursor = None
) -> wire.Page[wire.Workflow]:
    """Workflows by name, without their definitions."""
    return await request.service.workflows.list(limit, cursor)


@get("/{workflow:str}")
async def get_workflow(request: Call, workflow: FromPath[str]) -> wire.Workflow:
    """A workflow by id or name, with its latest definition."""
    return await request.service.workflows.get(workflow)


@get("/{workflow:str}/versions")
async def list_versions(
    request: Call, workflow: FromPath[str], limit: Limit = 100, cursor: Cursor = None
) -> wire.Page[wire.Version]:
    """Newest first, without their definitions."""
    return await request.service.workflows.versions(workflow, limit, cursor)


@get("/{workflow:str}/versions/{version:int}")
async def get_version(
    request: Call, workflow: FromPath[str], version: Annotated[int, PathParameter(ge=1, le=2**31 - 1)]
) -> wire.Version:
    """One version, with its definition."""
    return await request.service.workflows.version(workflow, version)


router = Router(
    "/v1/workflows",
    tags=["workflows"],
    route_handlers=[
        publish_workflow,
        validate_workflow,
        list_workflows,
        get_workflow,
        list_versions,
        get_version,
    ],
)
