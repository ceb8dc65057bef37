"""Meeting a transaction's demands for work: from its own transitions first, then from the lanes."""

from collections import defaultdict
from typing import Any

from turnout.definition.plan import PlannedNode
from turnout.engine import offers
from turnout.engine.state import Work
from turnout.store.commands import Command, Demand
from turnout.store.connections import fetch
from turnout.store.lanes import Lanes
from turnout.store.loading import Loader
from turnout.values import dumps


class Claims:
    def __init__(self, loaded: Loader, lanes: Lanes, commands: list[Command[Any]]) -> None:
        self._loaded = loaded
        self._lanes = lanes
        self._unmet = [
            (command, command.demand) for command in commands if command.demand and not command.refusal
        ]
        self.granted: list[tuple[Command[Any], Work, PlannedNode]] = []
        self.undrained: set[int] = set()  # lanes whose job was used up while they may hold more

    def follow_on(self) -> None:
        """Work that a worker takes straight from its own transition is stored already claimed."""
        unmet = []
        for command, demand in self._unmet:
            if not (demand.follow and not command.repeated and self._follow(command, demand)):
                unmet.append((command, demand))
        self._unmet = unmet

    async def from_lanes(self) -> None:
        await self._find_earlier()
        groups: defaultdict[tuple[frozenset[int], str | None], list[tuple[Command[Any], Demand]]] = (
            defaultdict(list)
        )
        for command, demand in self._unmet:
            groups[self._lanes.eligible(demand.claimant.capabilities), demand.run_id].append(
                (command, demand)
            )
        for (lanes, run_id), group in groups.items():
            if lanes:
                await self._claim(sorted(lanes), run_id, group)

    async def hand_over(self) -> None:
        loaded = self._loaded
        await loaded.load(need for _, work, node in self.granted for need in offers.payloads(work, node))
        for command, work, node in self.granted:
            command.claims = (*command.claims, offers.assignment(loaded.facts, work, node))

    def _follow(self, command: Command[Any], demand: Demand) -> bool:
        tree = self._loaded.stored[command.run_id or ""]
        eligible = self._lanes.eligible(demand.claimant.capabilities)
        for index, work in enumerate(tree.offered):
            run = tree.runs[work.run_id]
            if work.lane in eligible and run.work is work and work.state == "ready":
                del tree.offered[index]
                node = run.node
                offers.claim(tree.facts, work, node, demand.claimant)
                self.granted.append((command, work, node))
                return True
        return False

    async def _find_earlier(self) -> None:
        """A request that has been made before gets the claims that it made then."""
        keyed = {
            demand.claimant.key: command for command, demand in self._unmet if may_repeat(command, demand)
        }
        if not keyed:
            return
        connection = self._loaded.connection
        found = [Work(*row) for row in await fetch(connection, "claims_by_key", keys=dumps(list(keyed)))]
        for work, node in zip(found, await self._loaded.plans.nodes_of(connection, found), strict=True):
            self.granted.append((keyed[work.claim_key], work, node))
        met = {work.claim_key for work in found}
        self._unmet = [(command, demand) for command, demand in self._unmet if demand.claimant.key not in met]

    async def _claim(
        self, lanes: list[int], run_id: str | None, group: list[tuple[Command[Any], Demand]]
    ) -> None:
        loaded, limit = self._loaded, sum(demand.limit for _, demand in group)
        if run_id is None:
            rows = await fetch(loaded.connection, "lock_ready", lanes=dumps(lanes), limit=limit)
        else:
            rows = await fetch(
                loaded.connection,
                "lock_ready_under_run",
                lanes=dumps(lanes),
                limit=limit,
                run=run_id,
                ready="ready",
            )
        if not rows:
            return
        found = [Work(*row) for row in rows]
        takers = ((command, demand) for command, demand in group for _ in range(demand.limit))
        nodes = await loaded.plans.nodes_of(loaded.connection, found)
        for work, node, (command, demand) in zip(found, nodes, takers, strict=False):
            offers.claim(loaded.facts, work, node, demand.claimant)
            self.granted.append((command, work, node))
        await fetch(loaded.connection, "save_work", work=dumps(found))
        if len(found) == limit:
            self.undrained.update(demand.for_job for _, demand in group if demand.for_job is not None)


def may_repeat(command: Command[Any], demand: Demand) -> bool:
    """A demand that rides on a result is new unless that result is not."""
    return demand.claimant.key is not None and (command.run_id is None or command.repeated)
