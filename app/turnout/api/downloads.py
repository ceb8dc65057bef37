"""Answers that a browser saves, and never shows or runs."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from litestar.response import Stream

BYTES = "application/octet-stream"


def download(pieces: AsyncIterator[bytes], name: str, media_type: str, size: int | None = None) -> Stream:
    """If `pieces` raises, the connection is cut, which every HTTP client reports as a failure."""
    headers = {
        "Content-Type": media_type,  # as an argument of Stream, it would lose to the route's
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    if size is not None:
        headers["Content-Length"] = str(size)
    return Stream(pieces, headers=headers)
