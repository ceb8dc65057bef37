"""A workflow's row, read and written whole under the catalog's lock."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TypeVar

from msgspec import Struct, structs

from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store

T = TypeVar("T")


class Entry(Struct):
    id: str
    name: str
    edited_by: str
    title: str | None = None
    description: str | None = None
    former_names: list[str] = []
    archived: bool = False
    latest: int = 0
    source: str | None = None
    draft: str | None = None
    based_on: int = 0
    revision: int = 0
    updated_at: datetime | None = None

    @property
    def text(self) -> str:
        return self.draft if self.draft is not None else self.source or ""


async def changing(store: Store, action: Callable[[Connection], Awaitable[T]]) -> T:
    """Run a change that is safe to repeat in one transaction, with no other change beside it."""

    async def in_transaction(connection: Connection) -> T:
        async with connection.transaction():
            await fetch(connection, "lock_catalog")
            return await action(connection)

    return await store.using(in_transaction)


async def read_entry(connection: Connection, id: str | None = None, name: str | None = None) -> Entry | None:
    rows = await fetch(connection, "get_entry", id=id, name=name)
    return Entry(*rows[0]) if rows else None


async def save_entry(connection: Connection, entry: Entry) -> None:
    if entry.draft == entry.source:
        entry.draft = None
    if entry.draft is None:
        entry.based_on = entry.latest
    searched = "\n".join([entry.name, entry.title or "", entry.description or ""]).casefold()
    [(entry.updated_at,)] = await fetch(connection, "save_entry", **structs.asdict(entry), searched=searched)
