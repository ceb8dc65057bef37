"""Serving the holder of a claim: the claim as it is sent, and the queries that only its holder may run."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from turnout import values, wire
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree
from turnout.engine.work import attempts
from turnout.engine.work.offers import Assignment, payloads
from turnout.errors import Conflict
from turnout.service import ids
from turnout.service.backpressure import make_room
from turnout.service.runs import views
from turnout.store import queries
from turnout.store.connections.pools import Connection
from turnout.store.postgres import Store
from turnout.store.queries.binding import Db
from turnout.store.queries.transcripts import Hold
from turnout.store.write.claim_sizes import LEFT_OUT
from turnout.store.write.commands import OnRun
from turnout.values import Value

T = TypeVar("T")
P = ParamSpec("P")


async def claim_views(store: Store, claims: Sequence[Assignment]) -> list[wire.Claim]:
    """Return claims as agents get them. Large inputs and prompts are only read here, once there is room."""
    if lacking := [claim for claim in claims if claim.input is LEFT_OUT or claim.brief is LEFT_OUT]:
        work = [claim.work for claim in lacking]
        sizes = await store.using(partial(queries.claim_sizes, work=work), by_key=True)
        await make_room(sum(sizes.values()))
        await store.using(partial(_load_payloads, claims=lacking), by_key=True)
    return [views.claim_view(claim) for claim in claims]


async def _load_payloads(connection: Connection, claims: list[Assignment]) -> None:
    for claim in claims:
        input, *brief = await queries.load_payloads(connection, payloads(claim.work, claim.node))
        claim.input, claim.brief = Value(input), Value(brief[0]) if brief else None


async def as_holder(
    query: Callable[Concatenate[Db, Hold, P], Awaitable[T | None]],
    store: Store,
    work_id: str,
    token: str,
    /,
    *args: P.args,
    **named: P.kwargs,
) -> T:
    """Run a query that includes `held_work`. If the token holds no claim, refuse it as for a result."""
    run, step = ids.step_id(work_id)
    if (row := await query(store, Hold(run, step, values.clean(token)), *args, **named)) is not None:
        return row
    raise await store.commit(OnRun(run, partial(_refusal, step=step, token=token))) or AssertionError()


def _refusal(tree: Tree, run: Run, step: int, token: str) -> Conflict | None:
    # This raises if the work is being stopped, before its attempt has reached the history.
    attempts.held_work(run, step, token)
    return attempts.refusal(tree, run, step, token)
