"""Access tokens. Only their hashes are stored."""

import hashlib
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
from cachetools import TTLCache

from turnout import wire
from turnout.errors import NotFound, Unauthorized, Unavailable
from turnout.service import ids
from turnout.service.access import Caller, require
from turnout.service.paging import page, uuid_cursor
from turnout.settings import Settings
from turnout.store.batch import new_id
from turnout.store.postgres import Store
from turnout.values import clean

# How long another process may still honour a token that has been revoked.
_TRUSTED_SECONDS = 1


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: TTLCache[str, Caller] = TTLCache(4096, _TRUSTED_SECONDS)

    async def authenticate(self, token: str) -> Caller:
        if (caller := self._recent.get(token)) is None:
            rows = await self._store.fetch("find_token", hash=hash_of(token))
            if not rows:
                raise Unauthorized("unauthorized", "The token is not known here, or has been revoked.")
            caller = self._recent[token] = wire.Token(*rows[0])
        return caller

    async def create(self, caller: Caller, request: wire.CreateToken) -> wire.NewToken:
        require(caller, "create a token", "admin")
        token = _new_token()
        return wire.NewToken(*msgspec.structs.astuple(await self._add(token, request)), token)  # type: ignore[call-arg]

    async def list(self, caller: Caller, limit: int, cursor: str | None) -> wire.Page[wire.Token]:
        require(caller, "list tokens", "admin")
        rows = await self._store.fetch("list_tokens", after=uuid_cursor(cursor), limit=limit + 1)
        return page([wire.Token(*row) for row in rows], limit, lambda token: token.id)

    async def revoke(self, caller: Caller, id: str) -> None:
        require(caller, "revoke a token", "admin")
        if not (ids.is_uuid(id) and await self._store.fetch("revoke_token", id=id)):
            raise NotFound("token_not_found", f"There is no token with the id {clean(id, 100)}.")
        self._recent.clear()

    async def bootstrap(self, settings: Settings) -> str:
        """See that the owner has an admin and an agent token, and give the first."""
        await self._from_file(settings.token_file("agent"), "agent")
        if settings.admin_token is None:
            return await self._from_file(settings.token_file("admin"), "admin")
        if not await self._admit(settings.admin_token, "admin"):
            raise Unauthorized("unauthorized", "TURNOUT_ADMIN_TOKEN has been revoked. Set a new one.")
        return settings.admin_token

    async def _from_file(self, file: Path, role: wire.Role) -> str:
        """A token that has been revoked, or whose file was emptied, is replaced."""
        try:
            while not ((token := _read_or_make(file)) and await self._admit(token, role)):
                file.unlink(missing_ok=True)
        except OSError as error:
            message = (
                f"Cannot keep a token in {file}: {error.strerror}. Set TURNOUT_DATA_DIR to a folder of yours."
            )
            raise Unavailable("data_dir", message) from None
        return token

    async def _admit(self, token: str, role: wire.Role) -> bool:
        await self._add(token, wire.CreateToken(role, [role]))
        return bool(await self._store.fetch("find_token", hash=hash_of(token)))

    async def _add(self, token: str, request: wire.CreateToken) -> wire.Token:
        [row] = await self._store.fetch(
            "add_token", id=new_id(), hash=hash_of(token), **msgspec.structs.asdict(request)
        )
        return wire.Token(*row)


def _new_token() -> str:
    return f"turnout_{secrets.token_urlsafe(32)}"


def hash_of(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _read_or_make(file: Path) -> str:
    """The file appears whole and private, and of two servers that start together, one wins."""
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            print(_new_token(), file=draft, flush=True)
            file.hardlink_to(draft.name)
    return file.read_text(errors="replace").strip()
