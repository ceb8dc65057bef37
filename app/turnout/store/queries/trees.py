"""Declares the queries in trees.sql."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from turnout.engine.core.facts import Need
from turnout.store.queries.binding import Db
from turnout.store.queries.runs import StoredRun
from turnout.values import Value


class Outlook(NamedTuple):
    """What a transaction learns as it takes its locks."""

    now: float
    newest_lane: int | None
    taken_keys: list[str] | None  # the claim keys that another transaction holds
    best_waiting: int | None  # the highest priority of the work that is ready in the lanes


class OtherRun(NamedTuple):
    """A run that `lock_trees` did not read. `locked` says whether its root is now locked."""

    id: str
    ancestors: list[str] | None
    locked: bool | None


async def mark_key(db: Db, workflow_id: str, key: str) -> None: ...
async def lock_trees(
    db: Db, runs: set[str], claim_keys: list[str], lanes: Collection[int], lock_wait: str | None
) -> list[tuple[Outlook, OtherRun | None, StoredRun | None]]: ...
async def load_runs(db: Db, runs: list[str]) -> list[StoredRun]: ...
async def load_payloads(db: Db, payloads: Sequence[Need[Value]]) -> list[str]: ...
