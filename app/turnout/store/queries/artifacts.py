"""Declares the queries in artifacts.sql."""

from uuid import UUID

from turnout.store.queries.binding import Db
from turnout.store.queries.transcripts import Hold
from turnout.wire.artifacts import Artifact


async def add_chunk(db: Db, id: str, number: int, size: int, data: bytes) -> bool: ...
async def seal_content(db: Db, id: str, digest: str) -> str | None: ...
async def mend_content(db: Db, id: str, kept: str) -> None: ...
async def drop_upload(db: Db, id: str) -> None: ...
async def get_chunk(db: Db, digest: str, number: int) -> bytes | None: ...
async def take_contents_to_check(db: Db, limit: int) -> list[UUID]: ...
async def free_contents(db: Db, ids: list[UUID], bytes: int) -> None: ...
async def may_attach(db: Db, hold: Hold, claim: str, name: str, most: int) -> bool | None: ...
async def attach(
    db: Db,
    hold: Hold,
    claim: str,
    name: str,
    most: int,
    media_type: str,
    commit: str | None,
    digest: str,
    size: int,
) -> tuple[Artifact | None] | None: ...
async def list_artifacts(
    db: Db,
    root: str | None,
    below: str | None,
    run: str | None,
    step: int | None,
    commit: str | None,
    digest: str | None,
    name: str | None,
    before: int | None,
    limit: int,
) -> list[tuple[int, Artifact]]: ...
