"""Reads an artifact's source (bytes, a path or a binary file) a piece at a time."""

import asyncio
import io
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import IO, TypeAlias

from turnout import limits, values
from turnout.errors import Invalid

Source: TypeAlias = bytes | os.PathLike[str] | IO[bytes]
Pieces: TypeAlias = Callable[[], AsyncGenerator[bytes, None]]


def check_size(name: str, size: int) -> None:
    if size > limits.ARTIFACT_BYTES:
        raise values.refuse_size(f'The artifact "{values.clean(name, 300)}"', limits.ARTIFACT_BYTES)


@asynccontextmanager
async def reading(name: str, source: Source) -> AsyncIterator[Pieces]:
    """Check the source's size, and yield a function that reads it from the start at each call."""
    if isinstance(source, str | io.TextIOBase):
        raise Invalid(
            "invalid_request",
            "An artifact's source is bytes, a Path or a file opened with 'rb'. "
            "Give text as text.encode(), and a file's name as Path(name).",
        )
    with ExitStack() as stack:
        file: IO[bytes]
        if isinstance(source, os.PathLike):
            file = stack.enter_context(Path(source).open("rb"))
        else:
            file = io.BytesIO(source) if isinstance(source, bytes | bytearray | memoryview) else source
        if not file.seekable():
            import tempfile

            stream, file = file, stack.enter_context(tempfile.TemporaryFile())
            while piece := await asyncio.to_thread(stream.read, limits.MIB):
                file.write(piece)
                check_size(name, file.tell())
            file.seek(0)
        start = file.tell()
        check_size(name, file.seek(0, os.SEEK_END) - start)

        async def pieces() -> AsyncGenerator[bytes, None]:
            file.seek(start)
            while piece := await asyncio.to_thread(file.read, limits.MIB):
                yield piece

        yield pieces
