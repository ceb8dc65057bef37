"""Making tokens, and the files in the data folder that hold the built-in ones."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def new_token() -> str:
    return f"turnout_{secrets.token_urlsafe(32)}"


def read_or_make(file: Path) -> str:
    """Read a token's file, first creating it privately and atomically, as two servers may race."""
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            print(new_token(), file=draft, flush=True)
            file.hardlink_to(draft.name)
    return file.read_text(errors="replace").strip()
