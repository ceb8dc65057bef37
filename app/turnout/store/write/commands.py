"""A request to change runs or to claim work, as it waits for its transaction."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree
from turnout.engine.work.offers import Assignment, Claimant
from turnout.store.queries.job_keys import MergingStart
from turnout.store.queries.trees import StartKey
from turnout.store.write.last_seen import Held
from turnout.store.write.loader import Loader

T = TypeVar("T")


class Demand(Struct, frozen=True, gc=False):
    """A request for whatever work comes next."""

    claimant: Claimant
    limit: int = 1
    run_id: str | None = None  # only work of this run and its descendants
    named: str | None = None  # just this run's work, which the command has in hand
    for_job: int | None = None  # the lane of the Procrastinate job that is asking
    by_worker: bool = False  # so it is not sent twice, and slots bound what it gets


class Command(Generic[T]):
    """One operation in a batch. By itself it only claims for its `demand`; a subclass changes runs first."""

    run_id: str | None = None  # its tree is locked, and the run is in hand, before `apply`
    starts: Sequence[StartKey] = ()
    merges: Sequence[MergingStart] = ()  # those of its starts that may be given a waiting job
    demand: Demand | None = None
    throttles: Sequence[str] = ()  # keys that have come due
    alone = False  # whether it needs a transaction of its own
    may_wait = False  # for an open transaction with its key, as it runs on its caller's own connection
    holds = False  # whether it is part of its caller's transaction, which a job must not start before
    weight = 0  # bytes of payload
    guardable = False  # whether it is a plain start, claim or result, which a guarded batch may take

    maybe_committed = False  # by an earlier try, whose connection was lost
    repeated = False  # `apply` found that it had been done before
    claims: Sequence[Assignment] = ()
    unmet: Demand | None = None  # its demand, if a guarded batch has left that for the lanes
    held: Held | None = None  # its run, if it is to go in a guarded batch
    result: T
    refusal: Exception | None = None

    done: asyncio.Future[None]
    give_up_at: float
    tries = 0

    def apply(self, loaded: Loader) -> T:
        """Make the change. It may raise `NotLoaded`, or refuse, but only before it has changed anything."""
        return None  # type: ignore[return-value]

    def verify(self, loaded: Loader) -> None:
        """Look at where `apply` has led, before anything is written. A refusal here rolls it all back."""


class Take(Command[None]):
    """Claim work without ending any."""

    def __init__(self, demand: Demand) -> None:
        self.demand = demand
        self.guardable = demand.by_worker and demand.run_id is None


class OnRun(Command[T]):
    """Call one of the engine's functions with a run and its tree."""

    run_id: str

    def __init__(self, run_id: str, act: Callable[[Tree, Run], T]) -> None:
        self.run_id, self._act = run_id, act

    def apply(self, loaded: Loader) -> T:
        return self._act(*loaded.find(self.run_id))


class Revisit(Command[None]):
    """Let work through these throttle keys, if they have room."""

    def __init__(self, throttles: list[str]) -> None:
        self.throttles = throttles


class CheckOrder(Command[bool]):
    """Make the checks of `ordered_by` that have come due. Returns whether there were any."""
