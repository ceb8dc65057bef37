"""A worker's claims, when all the work at the head of its lanes is plain."""

import time
from itertools import accumulate
from typing import Any

from turnout.engine.core.facts import ValueAt
from turnout.store import queries
from turnout.store.queries.claims import Takers
from turnout.store.tables.lanes import as_array
from turnout.store.write.changes import Unsaved
from turnout.store.write.claims import Claims
from turnout.store.write.commands import Command
from turnout.store.write.guarded.batch import GuardedBatch


class GuardedClaims(GuardedBatch):
    async def run(self, commands: list[Command[Any]]) -> tuple[list[Command[Any]], list[Command[Any]]]:
        guard, asked_at = self._assume(), time.monotonic()
        await self._decide(commands)
        claims = Claims(self.loaded, Unsaved(self.loaded), commands)
        demands = [demand for _, demand in claims.unmet]
        who = demands[0].claimant
        by_key = {demand.claimant.key: command for command, demand in claims.unmet}
        if len(by_key) < len(commands) or any(demand.claimant.worker != who.worker for demand in demands):
            return [], commands
        *firsts, end = accumulate((demand.limit for demand in demands), initial=1)
        rows = await queries.claim_plain_work(
            self._connection,
            as_array(self.lanes.eligible(who.capabilities)),
            self.lanes.served.get(who.capabilities, {}),
            end - 1,
            Takers(who.worker, who.lease_seconds, list(by_key), firsts),
            guard,
        )
        self._seen.read_clock(rows[0].now, asked_at)
        if not rows[0].is_plain:
            self._seen.needs_lock[who.capabilities] = True
        if not (rows[0].holds and rows[0].is_plain):
            return [], commands

        taken, known = [], self.loaded.facts.known
        for input, row in filter(None, (row.claimed for row in rows)):
            known[ValueAt(row.work.run_id, row.work.input_seq)] = input
            taken.append(row)
        claims.note_found(taken, who.capabilities)
        await claims.adopt([row.work for row in taken], by_key)
        if len(taken) == end - 1:
            claims.note_undrained(demands)
        if briefs := claims.missing_payloads():
            await self.loaded.load(briefs)
        self._hand_over(claims)
        return commands, []
