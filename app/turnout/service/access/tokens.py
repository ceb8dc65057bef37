"""Access tokens. Only their hashes are stored."""

import hashlib
import hmac
from contextlib import suppress
from typing import get_args

import msgspec
from cachetools import TTLCache

from turnout import wire
from turnout.definition.model.approvals import identity_of
from turnout.errors import Invalid, NotFound, Unauthorized, Unavailable
from turnout.service import ids
from turnout.service.access.roles import Caller, require
from turnout.service.access.token_files import new_token, read_or_make
from turnout.service.paging import page, uuid_cursor
from turnout.settings import LocalRole, Settings
from turnout.store import queries
from turnout.store.postgres import Store
from turnout.store.write.batch import new_id
from turnout.values import clean

# How long another process may still honour a token that has been revoked.
_TRUSTED_SECONDS = 1


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: TTLCache[str, Caller] = TTLCache(4096, _TRUSTED_SECONDS)
        self._settings: Settings | None = None

    async def authenticate(self, token: str) -> Caller:
        if (caller := self._recent.get(token)) is None:
            stored = await queries.find_token(self._store, hash_of(token))
            caller = self._recent[token] = stored or await self._built_in(token)
        return caller

    async def _built_in(self, token: str) -> Caller:
        """Admit a token that the data folder's owner has put there since the start, and refuse any other."""
        settings = self._settings
        if settings and _same(token, settings.admin_token or ""):
            raise Unauthorized(
                "unauthorized",
                "TURNOUT_ADMIN_TOKEN has been revoked. Unset it, and make a new admin token with "
                "`turnout tokens renew`, as the owner of the server's data folder.",
            )
        if settings is None or (role := _role_in_folder(settings, token)) is None:
            raise Unauthorized("unauthorized", "The token is not known here, or has been revoked.")
        if (caller := await self._admit_from_folder(settings, token, role)) is None:
            raise Unauthorized(
                "unauthorized",
                f"The built-in {role} token has been revoked. "
                "The owner of the server's data folder makes a new one with `turnout tokens renew`.",
            )
        return caller

    async def create(self, caller: Caller, request: wire.CreateToken) -> wire.NewToken:
        require(caller, "create a token", "admin")
        if not identity_of(request.owner):
            raise Invalid("invalid_request", "A token's owner needs a name that can be seen.")
        token = new_token()
        added = await queries.add_token(self._store, new_id(), hash_of(token), request)
        return wire.NewToken(**msgspec.structs.asdict(added), token=token)

    async def list(self, caller: Caller, limit: int, cursor: str | None) -> wire.Page[wire.Token]:
        require(caller, "list tokens", "admin")
        tokens = await queries.list_tokens(self._store, uuid_cursor(cursor), limit + 1)
        return page(tokens, limit, lambda token: token.id)

    async def revoke(self, caller: Caller, id: str) -> None:
        require(caller, "revoke a token", "admin")
        if not (ids.is_uuid(id) and await queries.revoke_token(self._store, id)):
            raise NotFound("token_not_found", f"There is no token with the id {clean(id, 100)}.")
        self._recent.clear()

    async def bootstrap(self, settings: Settings) -> str:
        """Ensure that the built-in admin and agent tokens exist, and return the one for the local role."""
        self._settings = settings
        agent = await self._from_file(settings, "agent")
        admin = await self._admin(settings)
        return admin if settings.local_role == "admin" else agent

    async def _admin(self, settings: Settings) -> str:
        if settings.admin_token is None:
            return await self._from_file(settings, "admin")
        if not await self._admit(settings.admin_token, "admin"):
            raise Unauthorized("unauthorized", "TURNOUT_ADMIN_TOKEN has been revoked. Set a new one.")
        return settings.admin_token

    async def _from_file(self, settings: Settings, role: LocalRole) -> str:
        """Return the token in a role's file, replacing one that was revoked or whose file was emptied."""
        file = settings.token_file(role)
        try:
            while not (
                (token := read_or_make(file)) and await self._admit_from_folder(settings, token, role)
            ):
                file.unlink(missing_ok=True)
        except OSError as error:
            message = (
                f"Cannot keep a token in {file}: {error.strerror}. Set TURNOUT_DATA_DIR to a folder of yours."
            )
            raise Unavailable("data_dir", message) from None
        return token

    async def _admit_from_folder(self, settings: Settings, token: str, role: LocalRole) -> Caller | None:
        """Admit the token in a role's file, and revoke the one that the file held before.

        The folder keeps that one's hash, as servers that share a database may each have a folder.
        """
        if (caller := await self._admit(token, role)) is None:
            return None
        record, current = settings.data_dir / f".{role}.hash", hash_of(token)
        former = record.read_bytes() if record.exists() else b""
        if former != current:
            if former != hash_of(settings.admin_token or ""):
                await queries.revoke_built_in_token(self._store, former, role)
                self._recent.clear()
            with suppress(OSError):  # The tokens may be mounted in a read-only folder.
                record.write_bytes(current)
        return caller

    async def _admit(self, token: str, role: wire.Role) -> Caller | None:
        """Store a built-in token, and return it, or None if it has been revoked, which is for good."""
        await queries.add_token(self._store, new_id(), hash_of(token), wire.CreateToken(role, [role]))
        return await queries.find_token(self._store, hash_of(token))


def hash_of(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _same(token: str, known: str) -> bool:
    return bool(known) and hmac.compare_digest(hash_of(token), hash_of(known))


def _role_in_folder(settings: Settings, token: str) -> LocalRole | None:
    """Return the role whose file holds this token."""
    roles: tuple[LocalRole, ...] = get_args(LocalRole)
    for role in roles:
        with suppress(OSError):
            if _same(token, settings.token_file(role).read_text(errors="replace").strip()):
                return role
    return None
