"""Meeting a transaction's demands for work: from its own transitions first, then from the lanes."""

from collections import defaultdict
from typing import Any, TypeAlias

from turnout.definition.model.approvals import identity_of
from turnout.definition.model.lanes import CODE_KINDS
from turnout.definition.plan import PlannedNode
from turnout.engine.core.facts import Need
from turnout.engine.core.state import Work
from turnout.engine.work import offers
from turnout.store.connections.pools import fetch
from turnout.store.tables.lanes import Lanes
from turnout.store.write.announcement import Announcement
from turnout.store.write.changes import Unsaved
from turnout.store.write.claim_sizes import INLINE_BYTES, ClaimSizes
from turnout.store.write.commands import Command, Demand
from turnout.store.write.loader import Loader
from turnout.store.write.rotation import Rotation
from turnout.store.write.throttles import Throttles
from turnout.values import Value, dumps

_Taker: TypeAlias = tuple[Command[Any], Demand]

# A round that meets work which cannot be had clears it out of the way, for the next round.
_ROUNDS = 4
_CANDIDATES = 8


class Claims:
    def __init__(self, loaded: Loader, lanes: Lanes, unsaved: Unsaved, commands: list[Command[Any]]) -> None:
        self._loaded = loaded
        self._lanes = lanes
        self._unsaved = unsaved
        self._unmet = [
            (command, command.demand) for command in commands if command.demand and not command.refusal
        ]
        self._due_throttles = {key for command in commands for key in command.throttles}
        self._throttles = Throttles(loaded.connection)
        self._sizes = ClaimSizes(loaded.connection)
        if all("agent" in demand.claimant.capabilities.kinds for _, demand in self._unmet):
            unsaved.largest_payload = INLINE_BYTES
        self._granted: list[tuple[Command[Any], Work, PlannedNode]] = []
        self._undrained: set[int] = set()  # lanes that may hold work of which claimants have not been told
        self._stale = False  # whether a query of the lanes would miss something that is not yet written
        self._put_off = False  # whether work was delayed, being overdue or its throttle in other hands

    def follow_on(self, best_waiting: int | None) -> None:
        """Work that is taken straight from the taker's own transition is stored already claimed."""
        self._unmet = [taker for taker in self._unmet if not self._follow(*taker, best_waiting)]

    async def from_lanes(self) -> None:
        freed = self._loaded.freed_throttles()
        if not (self._unmet or freed or self._due_throttles):
            return
        self._stale = bool(freed) or self._changes_the_lanes()
        await self._catch_up()
        await self._find_earlier()
        await self._throttles.release(freed, self._due_throttles)
        groups: defaultdict[tuple[frozenset[int], str | None], list[_Taker]] = defaultdict(list)
        for taker in self._unmet:
            demand = taker[1]
            if demand.named is None:
                groups[self._lanes.eligible(demand.claimant.capabilities), demand.run_id] += [
                    taker
                ] * demand.limit
            elif (work := self._loaded.stored[demand.named].runs[demand.named].work) and work.token is None:
                await self._share_out([work] if work.state in ("ready", "throttled") else [], [taker])
        for (lanes, run_id), takers in groups.items():
            if lanes:
                await self._claim(sorted(lanes), run_id, takers)
        await self._throttles.save()

    def announce(self, announcement: Announcement) -> None:
        """Tell of the claims, and of the lanes that have more on offer than was claimed here."""
        loaded, claimed = self._loaded, set()
        for _, work, _ in self._granted:
            claimed.add(work.run_id)
            announcement.claimed(work.root_id)
        # Also work that was only locked here: a claimant may have skipped it meanwhile.
        offered = {
            id: run.work.lane
            for tree in loaded.trees.values()
            for id, run in tree.runs.items()
            if run.work is not None and run.work.state == "ready"
        }
        ready = {
            lane
            for run_id, lane in (offered | self._throttles.let_through).items()
            if lane and run_id not in claimed
        }
        for lane in (ready | self._undrained | loaded.resumed_lanes) - self._lanes.paused:
            announcement.ready(self._lanes.by_id[lane])
        announcement.due(loaded.facts.now if self._put_off else self._throttles.next_look, loaded.facts.now)

    def missing_payloads(self) -> list[Need[Value]]:
        known = self._loaded.facts.known
        return [
            need
            for _, work, node in self._granted
            for need in offers.payloads(work, node)
            if need not in known
        ]

    def hand_over(self) -> None:
        for command, work, node in self._granted:
            command.claims = (*command.claims, offers.assignment(self._loaded.facts, work, node))

    def _changes_the_lanes(self) -> bool:
        """Transitions that only end claims, or follow on from them, can be written with the new claims."""
        loaded = self._loaded
        return (
            any(tree.offered or tree.revoked for tree in loaded.trees.values())
            or any(work.state != "claimed" for work in loaded.stored_work.values())
            or any(command.repeated or demand.named for command, demand in self._unmet)
        )

    async def _catch_up(self) -> None:
        if self._stale:
            await self._unsaved.write()
            self._stale = False

    def _follow(self, command: Command[Any], demand: Demand, best_waiting: int | None) -> bool:
        """A worker follows on anywhere in its tree, and an agent only in its run."""
        ended = self._loaded.stored_work.get(command.run_id or "")
        if ended is None or command.repeated or demand.named or demand.limit > 1:
            return False
        tree, claimant = self._loaded.stored[ended.run_id], demand.claimant
        if demand.run_id not in (None, ended.root_id) or not offers.within_slice(tree.facts, ended):
            return False
        eligible = self._lanes.eligible(claimant.capabilities)
        # Only the first few: siblings that cannot follow would otherwise each look at all the others' work.
        for index, work in enumerate(tree.offered[:_CANDIDATES]):
            run = tree.runs[work.run_id]
            if (
                work.lane in eligible
                and run.work is work
                and work is not ended
                and (work.run_id == ended.run_id or run.node.kind in CODE_KINDS)
                and offers.can_follow(work, best_waiting)
            ):
                del tree.offered[index]
                offers.follow(tree.facts, ended, work, run.node, claimant)
                self._granted.append((command, work, run.node))
                return True
        return False

    async def _find_earlier(self) -> None:
        """A request that has been made before gets the claims that it made then."""
        keyed = {
            demand.claimant.key: command for command, demand in self._unmet if _may_repeat(command, demand)
        }
        if not keyed:
            return
        connection = self._loaded.connection
        found = [Work(*row) for row in await fetch(connection, "claims_by_key", keys=dumps(list(keyed)))]
        for work, node in zip(found, await self._loaded.plans.nodes_of(connection, found), strict=True):
            self._granted.append((keyed[work.claim_key], work, node))
        met = {work.claim_key for work in found}
        self._unmet = [(command, demand) for command, demand in self._unmet if demand.claimant.key not in met]

    async def _claim(self, lanes: list[int], run_id: str | None, takers: list[_Taker]) -> None:
        """`takers` has one entry for each claim that is wanted."""
        jobs = {demand.for_job for _, demand in takers if demand.for_job is not None}
        rotation = Rotation(self._lanes, takers[0][1].claimant.capabilities)
        for _ in range(_ROUNDS):
            wanted = len(takers)
            await self._catch_up()
            rows = await fetch(
                self._loaded.connection,
                "lock_ready" if run_id is None else "lock_ready_under_run",
                lanes=rotation.describe(lanes),
                limit=wanted,
                run=run_id,
                ready="ready",
                workers=dumps({identity_of(demand.claimant.worker) for _, demand in takers}),
            )
            found = [Work(*row[:-1]) for row in rows]
            if rows and rows[0][-1]:
                # Deferred work has moved up, and a claimant may skip it while it is locked here.
                self._undrained.update(work.lane or 0 for work in found)
            for work in found if run_id is None else ():
                rotation.served(work.lane or 0, self._loaded.facts.next_sort_key())
            for key in await self._share_out(found, takers):
                await self._catch_up()
                await self._throttles.hold_back(key, lanes)
            if len(rows) < wanted:
                return
            if not takers:
                self._undrained |= jobs
                return
        self._undrained.update(jobs, (work.lane or 0 for work in found))

    async def _share_out(self, found: list[Work], takers: list[_Taker]) -> set[str]:
        """Those who get work leave `takers`. Gives the throttle keys that turned out to be full."""
        loaded, throttles = self._loaded, self._throttles
        nodes = await loaded.plans.nodes_of(loaded.connection, found)
        await throttles.lock(work.throttle for work in found if work.throttle is not None)
        await self._sizes.measure(found, takers)
        changed, full = self._unsaved.work, set()
        self._stale |= bool(found)
        for work, node in zip(found, nodes, strict=True):
            key = work.throttle
            overdue = work.deadline is not None and work.deadline <= loaded.facts.now  # The sweeper is late.
            if overdue or (key is not None and not throttles.holds(key)):
                offers.put_off(loaded.facts, work)
                changed.append(work)
                self._put_off = True
            elif key is not None and not throttles.has_room(key, offers.policy_of(node)):
                full.add(key)
            elif (
                not takers
                or (index := 0 if work.distinct_step is None else await self._seat(work, takers)) is None
            ):
                self._undrained.add(work.lane or 0)
            else:
                command, demand = takers.pop(index)
                offers.claim(loaded.facts, work, node, demand.claimant)
                self._granted.append((command, work, node))
                changed.append(work)
                if key is not None:
                    throttles.take(key)
                if self._sizes.fills(command, demand, work):
                    takers[:] = [taker for taker in takers if taker[0] is not command]
        return full

    async def _seat(self, work: Work, takers: list[_Taker]) -> int | None:
        """The first of the takers who has had none of this work's siblings."""
        first_of_each = {
            identity_of(demand.claimant.worker): index
            for index, (_, demand) in reversed(list(enumerate(takers)))
        }
        for worker, index in sorted(first_of_each.items(), key=lambda pair: pair[1]):
            seat = {
                "root": work.root_id,
                "distinct_step": work.distinct_step,
                "worker": worker,
                "distinct_child": work.distinct_child,
            }
            if await fetch(self._loaded.connection, "assign_child", **seat) == [(work.distinct_child,)]:
                return index
        return None


def _may_repeat(command: Command[Any], demand: Demand) -> bool:
    """A demand that rides on a result is new unless that result is not. A job makes a new key each time."""
    if demand.for_job is not None:
        return command.in_doubt
    return demand.claimant.key is not None and (command.run_id is None or command.repeated)
