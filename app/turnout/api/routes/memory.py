"""/v1/memory"""

from typing import Annotated

from litestar import Router, delete, get, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from turnout import wire
from turnout.api.calls import Call, Cursor, Limit, routes_in
from turnout.wire.memory import MemoryDocument, MemoryReceipt, MemoryScope, WriteMemory

_DOCUMENT = "/{scope_name:str}/{key:path}"


@get()
async def list_memory_scopes(
    request: Call, limit: Limit = 100, cursor: Cursor = None
) -> wire.Page[MemoryScope]:
    """The scopes that hold documents, by name."""
    return await request.service.memory.scopes(limit, cursor)


@get("/{scope_name:str}")
async def list_memory(
    request: Call, scope_name: FromPath[str], limit: Limit = 100, cursor: Cursor = None
) -> wire.Page[MemoryDocument]:
    """A scope's documents, by key."""
    return await request.service.memory.documents(scope_name, limit, cursor)


@get(_DOCUMENT)
async def get_memory(request: Call, scope_name: FromPath[str], key: FromPath[str]) -> MemoryDocument:
    """A document. One that does not exist has the value null and the revision 0."""
    return await request.service.memory.get(scope_name, key.removeprefix("/"))


@put(_DOCUMENT)
async def set_memory(
    request: Call, scope_name: FromPath[str], key: FromPath[str], data: JSONBody[WriteMemory]
) -> MemoryReceipt:
    """Write a document. 409 `stale_revision`, which names the current one, if `revision` is another."""
    return await request.service.memory.set(request.user, scope_name, key.removeprefix("/"), data)


@delete(_DOCUMENT)
async def delete_memory(
    request: Call,
    scope_name: FromPath[str],
    key: FromPath[str],
    revision: Annotated[int | None, QueryParameter(description="Only if it is still at this one.")] = None,
    write_id: FromQuery[str | None] = None,
) -> None:
    """Delete a document, if it exists."""
    await request.service.memory.delete(request.user, scope_name, key.removeprefix("/"), revision, write_id)


router = Router("/v1/memory", tags=["memory"], route_handlers=routes_in(globals()))
