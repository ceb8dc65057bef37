"""Claims as agents get them. Large inputs and prompts are read after the claim, once there is room."""

from collections.abc import Sequence

from turnout import values, wire
from turnout.engine.work.offers import Assignment, payloads
from turnout.service.backpressure import make_room
from turnout.service.runs import views
from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store
from turnout.store.write.claim_sizes import LEFT_OUT, sizes_of
from turnout.values import Value


async def claim_views(store: Store, claims: Sequence[Assignment]) -> list[wire.Claim]:
    if lacking := [claim for claim in claims if claim.input is LEFT_OUT or claim.brief is LEFT_OUT]:
        work = [claim.work for claim in lacking]
        sizes = await store.using(lambda connection: sizes_of(connection, work), by_key=True)
        await make_room(sum(sizes.values()))
        await store.using(lambda connection: _fill(connection, lacking), by_key=True)
    return [views.claim_view(claim) for claim in claims]


async def _fill(connection: Connection, claims: list[Assignment]) -> None:
    for claim in claims:
        wanted = values.dumps(payloads(claim.work, claim.node))
        [((input, *brief),)] = await fetch(connection, "load_payloads", payloads=wanted)
        claim.input, claim.brief = Value(input), Value(brief[0]) if brief else None
