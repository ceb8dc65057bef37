"""How this account's clients find a running server: by a note in the data folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from turnout.settings import Settings

_NOTE = "server.json"


class LocalServer(msgspec.Struct):
    url: str
    pid: int
    temporary: bool = False


def local_server(settings: Settings) -> LocalServer | None:
    """Return the server that uses this data folder, unless its process has gone."""
    try:
        server = msgspec.json.decode((settings.data_dir / _NOTE).read_bytes(), type=LocalServer)
    except (OSError, msgspec.DecodeError):
        return None
    try:
        os.kill(server.pid, 0)
    except ProcessLookupError:
        return None
    except PermissionError:
        pass  # It lives, under another account.
    return server


@contextmanager
def advertised(settings: Settings, url: str, *, temporary: bool) -> Iterator[None]:
    """Let this account's clients find the server. A temporary one gives way to any other."""
    file, ours = settings.data_dir / _NOTE, LocalServer(url, os.getpid(), temporary)
    if not (temporary and local_server(settings)):
        draft = file.with_suffix(f".{ours.pid}")
        draft.write_bytes(msgspec.json.encode(ours))
        draft.replace(file)
    try:
        yield
    finally:
        if local_server(settings) == ours:
            file.unlink(missing_ok=True)
