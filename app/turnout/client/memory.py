"""The calls of `AsyncClient` for documents that outlast runs."""

from collections.abc import AsyncGenerator
from types import NoneType

from turnout.client.calls import Calls, checked, new_key
from turnout.client.transport import Query, segment
from turnout.values import Json
from turnout.wire import MemoryDocument, MemoryReceipt, MemoryScope, Page, WriteMemory
from turnout.wire.memory import checked_key, checked_scope


class Memory(Calls):
    async def get_memory(self, scope: str, key: str) -> MemoryDocument:
        """A document. One that does not exist has the value None and the revision 0."""
        return await self._http.call("GET", _path(scope, key), MemoryDocument)

    async def set_memory(
        self, scope: str, key: str, value: Json, *, revision: int | None = None
    ) -> MemoryReceipt:
        """With `revision`, raises `Conflict` unless the document is still at it."""
        request = WriteMemory(checked(value, "The document"), revision, new_key())
        return await self._http.call("PUT", _path(scope, key), MemoryReceipt, request)

    async def delete_memory(self, scope: str, key: str, *, revision: int | None = None) -> None:
        query: Query = {"revision": revision, "write_id": new_key()}
        await self._http.call("DELETE", _path(scope, key), NoneType, query=query)

    def memory(self, scope: str) -> AsyncGenerator[MemoryDocument, None]:
        """A scope's documents, by key."""
        return self._items(f"/v1/memory/{segment(checked_scope(scope))}", Page[MemoryDocument], {})

    def memory_scopes(self, *, limit: int | None = None) -> AsyncGenerator[MemoryScope, None]:
        return self._items("/v1/memory", Page[MemoryScope], {}, limit)


def _path(scope: str, key: str) -> str:
    """Build a document's path. The names are checked first, as / or .. could reach another document."""
    return "/v1/memory/" + "/".join(map(segment, [checked_scope(scope), *checked_key(key).split("/")]))
