"""An archive: a ZIP whose manifest gives the size and SHA-256 of every other file in it."""

import asyncio
import hashlib
import zipfile
import zlib
from collections.abc import AsyncGenerator, AsyncIterable
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct

from turnout import limits
from turnout.errors import TooLarge

MANIFEST = "manifest.json"
_SAMPLE_BYTES = 65_536


class Listed(Struct, frozen=True):
    sha256: str
    size: int


class Manifest(Struct):
    turnout_archive: Literal[1]
    subject: str
    created_at: datetime
    files: dict[str, Listed]


def check_count(files: int) -> None:
    if files > limits.ARCHIVE_FILES:
        raise TooLarge(
            "limit_exceeded",
            f"An archive holds at most {limits.ARCHIVE_FILES:,} files, and this one needs more.",
        )


class _Outlet:
    """What `zipfile` writes to. As it cannot seek here, it puts each file's size after the file."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: bytes, /) -> int:
        self._written += data
        return len(data)

    def take(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


class Packer:
    """Streams a ZIP as its files are added. The bytes are a valid archive only after `finish`."""

    def __init__(self, subject: str) -> None:
        self._manifest = Manifest(1, subject, datetime.now(UTC), {})
        self._outlet = _Outlet()
        self._zip = zipfile.ZipFile(self._outlet, "w", zipfile.ZIP_DEFLATED)

    def __contains__(self, path: str) -> bool:
        return path in self._manifest.files

    async def add(self, path: str, pieces: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
        """Add a file, and yield the archive's next bytes. With no pieces, no file is added."""
        rest = aiter(pieces)
        if (piece := await anext(rest, None)) is None:
            return
        check_count(len(self._manifest.files) + 1)
        hashed, size = hashlib.sha256(), 0
        self._zip.compresslevel = _level(piece)
        with self._zip.open(path, "w", force_zip64=True) as file:
            while piece is not None:
                hashed.update(piece)
                size += len(piece)
                await asyncio.to_thread(file.write, piece)
                if packed := self._outlet.take():
                    yield packed
                piece = await anext(rest, None)
        self._zip.getinfo(path).date_time = self._manifest.created_at.timetuple()[:6]
        self._manifest.files[path] = Listed(hashed.hexdigest(), size)

    def finish(self) -> bytes:
        self._zip.compresslevel = 1
        with self._zip:
            self._zip.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(self._manifest), indent=1))
        return self._outlet.take()


def _level(start: bytes) -> int:
    """Choose the compression level from a file's start: none if it is compressed already, as that is slow."""
    packed = (
        len(start) >= _SAMPLE_BYTES and len(zlib.compress(start[:_SAMPLE_BYTES], 1)) > 0.95 * _SAMPLE_BYTES
    )
    return 0 if packed else 1
