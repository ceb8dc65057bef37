"""Files by their SHA-256, in chunks. No connection is held while a caller sends or receives."""

import hashlib
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import suppress

from psycopg.errors import UniqueViolation

from turnout import limits
from turnout.errors import TurnoutError, Unavailable
from turnout.store import queries
from turnout.store.connections.pools import Connection
from turnout.store.postgres import Store
from turnout.store.write.batch import new_id

# Part of the stored format: chunks of equal contents must line up.
CHUNK_BYTES = limits.MIB
_CHECKED_AT_ONCE = 200
_FREED_BYTES_AT_ONCE = 64 * limits.MIB


async def write(store: Store, pieces: AsyncIterable[bytes]) -> tuple[str, int]:
    """Store a file, and return its digest and size. Unless an artifact names it, it goes in an hour."""
    id, hashed, size = new_id(), hashlib.sha256(), 0
    try:
        async for chunk in _chunks(pieces):
            number, size = size // CHUNK_BYTES, size + len(chunk)
            hashed.update(chunk)
            if not await queries.add_chunk(store, id=id, number=number, size=size, data=chunk):
                raise _abandoned()
            del chunk  # Or each upload would hold it while it waits for the next.
        kept = await _seal(store, id, hashed.hexdigest())
    except TurnoutError:
        with suppress(Unavailable):
            await queries.drop_upload(store, id=id)
        raise
    if kept != id:
        # So attaching a file again repairs a damaged copy, and is never lost to one.
        await queries.mend_content(store, id=id, kept=kept)
        await queries.drop_upload(store, id=id)
    return hashed.hexdigest(), size


async def read(store: Store, digest: str, size: int) -> AsyncGenerator[bytes, None]:
    """Yield a file's chunks. The last waits for the digest's check, so a damaged file is never whole."""
    hashed, last = hashlib.sha256(), max(size - 1, 0) // CHUNK_BYTES
    for number in range(last + 1):
        chunk = await queries.get_chunk(store, digest, number) or b""
        hashed.update(chunk)
        whole = len(chunk) == min(CHUNK_BYTES, size - number * CHUNK_BYTES)
        if not whole or (number == last and hashed.hexdigest() != digest):
            raise TurnoutError(
                "artifact_damaged",
                f"The stored bytes of {digest} do not match that digest. "
                "Attach the file again, or restore the database from a backup.",
            )
        yield chunk


async def free_some(connection: Connection) -> bool:
    """Free abandoned uploads and contents that nothing names. Return whether there may be more."""
    async with connection.transaction():
        if ids := await queries.take_contents_to_check(connection, _CHECKED_AT_ONCE):
            await queries.free_contents(connection, ids=ids, bytes=_FREED_BYTES_AT_ONCE)
        return bool(ids)


async def _chunks(pieces: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
    """Regroup a stream into chunks of CHUNK_BYTES. An empty file has one empty chunk."""
    pending = bytearray()
    async for piece in pieces:
        pending += piece
        while len(pending) > CHUNK_BYTES:
            yield bytes(pending[:CHUNK_BYTES])
            del pending[:CHUNK_BYTES]
    yield bytes(pending)


async def _seal(store: Store, id: str, digest: str) -> str:
    while True:
        # Of two uploads that end at once, the second finds the first when it tries again.
        with suppress(UniqueViolation):
            if kept := await queries.seal_content(store, id, digest):
                return kept
            raise _abandoned()


def _abandoned() -> Unavailable:
    return Unavailable(
        "upload_abandoned", "The upload stood still for an hour, and was dropped. Send it again."
    )
