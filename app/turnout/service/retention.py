"""How long finished trees are kept, and removing those that are older, with whatever else has expired."""

from turnout import limits, values, wire
from turnout.definition.durations import seconds
from turnout.errors import Invalid
from turnout.service.access import Caller, require
from turnout.store import contents
from turnout.store.connections import Connection, fetch
from turnout.store.postgres import Store

RUNS_PER_CHUNK = 200
ROWS_PER_CHUNK = 2000


class Retention:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, caller: Caller) -> wire.Retention:
        require(caller, "see the retention", "admin")
        for row in await self._store.fetch("get_retention"):
            return wire.Retention(*row)
        return wire.Retention(None, None, None, 0)

    async def set(self, caller: Caller, request: wire.SetRetention) -> wire.Retention:
        require(caller, "set the retention", "admin")
        try:
            keep = seconds(request.keep)
        except ValueError as error:
            raise Invalid("invalid_request", values.clean(f"keep: {error}.", 300)) from None
        # This also catches "30" meant as days, and "6m" meant as months.
        if keep < limits.SHORTEST_RETENTION_SECONDS:
            raise Invalid(
                "invalid_request",
                f"keep: that is {keep:g} seconds, and runs are kept for at least an hour. Write days as 30d.",
            )
        await self._store.fetch("set_retention", keep_seconds=keep, by=caller.owner)
        return await self.get(caller)

    async def turn_off(self, caller: Caller) -> None:
        require(caller, "turn the retention off", "admin")
        await self._store.fetch("unset_retention")


async def remove_expired(store: Store) -> None:
    """Any number of processes may do this at once, and any may stop halfway."""
    for remove in (remove_chunk, _remove_stale_results, contents.free_some):
        while await store.using(remove, by_key=True):
            pass


async def _remove_stale_results(connection: Connection) -> bool:
    return bool(await fetch(connection, "remove_stale_results", rows=ROWS_PER_CHUNK))


async def remove_chunk(connection: Connection) -> bool:
    """Finish with the trees that are already hidden before hiding more. False when there is nothing to do."""
    async with connection.transaction():
        if ids := [id for (id,) in await fetch(connection, "take_removals", runs=RUNS_PER_CHUNK)]:
            await fetch(connection, "remove_remains", ids=ids, rows=ROWS_PER_CHUNK)
            return True
        return bool(await fetch(connection, "remove_roots", runs=RUNS_PER_CHUNK))
