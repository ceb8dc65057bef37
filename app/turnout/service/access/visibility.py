"""Keeping a token that is limited to queues within the trees that it started, or that have had work in them.

Such a token's calls run on a `LimitedStore`, so no operation has to check for itself:

- A command, or a query with an argument `run`, `root`, `parent` or `ids`, is refused for any other tree.
- A query that lists across trees says `{is_readable}`, which here leaves the other trees out.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar, cast

from cachetools import LRUCache

from turnout.errors import Conflict, Forbidden
from turnout.service.access.roles import Caller
from turnout.service.ids import is_uuid
from turnout.store import queries
from turnout.store.connections.pools import PATIENCE_SECONDS, Connection
from turnout.store.connections.session import Session
from turnout.store.postgres import Store
from turnout.store.queries.access import Reader
from turnout.store.sql import SQL, WRITES
from turnout.store.write.commands import Command

T = TypeVar("T")

_RUN_ARGUMENTS = ("run", "root", "parent")
_NARROWED = {"is_readable": "is_readable_by_reader", "is_awaited_diff": "is_awaited_diff_for_reader"}
_WRITES = {SQL[name] for name in WRITES}
_REMEMBERED_RUNS = 1024


class LimitedStore(Store):
    """A store's own connections, as one limited token may use them."""

    def __init__(self, store: Store, caller: Caller) -> None:
        vars(self).update(vars(store), commit=self._commit)
        self._whole = store
        self._queues = sorted(caller.queues or ())
        self.reader = Reader(caller.id, self._queues)
        # A tree that is readable stays so. With this, a claim's renewals and its result cost no check.
        self._readable: LRUCache[str, bool] = LRUCache(_REMEMBERED_RUNS)

    async def using(self, action: Callable[[Connection], Awaitable[T]], *, by_key: bool = False) -> T:
        return await self._whole.using(
            lambda connection: action(cast(Connection, _LimitedConnection(connection, self))), by_key=by_key
        )

    async def check(self, run_ids: Iterable[object], connection: Connection | None = None) -> None:
        """Refuse any run of another tree. An id that names no run is left for the operation to report."""
        unknown = [id for id in run_ids if isinstance(id, str) and not self._readable.get(id) and is_uuid(id)]
        if not unknown:
            return
        for id, readable in await queries.readability(connection or self._whole, unknown, self.reader):
            if not readable:
                raise self.refusal(f"It did not start run {id}, and that run has had no work in them.")
            self._readable[id] = True

    def refusal(self, why: str) -> Forbidden:
        return Forbidden("forbidden", f"This token is only for the queues {', '.join(self._queues)}. {why}")

    async def _commit(self, command: Command[T], patience: float = PATIENCE_SECONDS) -> T:
        await self.check([command.run_id])
        keyed = [start for start in command.starts if start.key]
        if keyed and (key := await queries.unreadable_key(self._whole, keyed, self.reader)):
            raise Conflict("key_reused", f'The key "{key}" belongs to a run that this token may not read.')
        result = await self._whole.commit(command, patience)
        self._readable.update((claim.work.run_id, True) for claim in command.claims)
        return result


class _LimitedConnection:
    def __init__(self, connection: Connection, store: LimitedStore) -> None:
        self._connection = connection
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    async def execute(self, query: bytes, arguments: Mapping[str, Any], **options: Any) -> Any:
        named = [*map(arguments.get, _RUN_ARGUMENTS), *(arguments.get("ids") or ())]
        await self._store.check(named, self._connection)
        if query in _WRITES and isinstance(self._connection, Session):
            self._connection.meant_to_write = True  # The query sees only this wrapper.
        return await self._connection.execute(
            _narrowed(query), {**arguments, **self._store.reader._asdict()}, **options
        )


@cache
def _narrowed(query: bytes) -> bytes:
    for fragment, narrow in _NARROWED.items():
        query = query.replace(SQL[fragment], SQL[narrow])
    return query


async def require_readable(store: Store, run_ids: Iterable[str]) -> None:
    """Refuse a limited token these runs, which no command or query names in a way that is checked."""
    if isinstance(store, LimitedStore):
        await store.check(run_ids)


def require_unlimited(store: Store, why: str) -> None:
    if isinstance(store, LimitedStore):
        raise store.refusal(why)
