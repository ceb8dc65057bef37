"""The claim loop: take work into free slots, and keep each slot filled."""

import asyncio
import math
import time
from functools import partial

from msgspec.structs import asdict, replace

from turnout import limits
from turnout.agents.attempts import Attempt, Performer
from turnout.agents.link import Link, log
from turnout.client import AsyncClient
from turnout.client.calls import new_key
from turnout.errors import TurnoutError, Unavailable
from turnout.wire import Claim, ClaimWork, Run

# A drain lets the poll in flight end, since work granted to a dropped one would sit out its whole lease.
_POLL_SECONDS = 1


class ClaimLoop:
    """Claims work while it has free slots, and runs each claim. Call all its methods on one event loop."""

    def __init__(self, client: AsyncClient, request: ClaimWork, performer: Performer, slots: int) -> None:
        self._link = Link(client)
        self._request = request
        self._performer = performer
        self._slots = slots
        self._busy: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._aborted = asyncio.Event()

    async def serve(self) -> Run | None:
        """Work until drained or aborted, or until the run that was asked for ends, and return that run."""
        claiming = asyncio.create_task(self._claim_until_drained())
        aborted = asyncio.create_task(self._aborted.wait())
        ending = asyncio.create_task(self._run_ending())
        try:
            await asyncio.wait([claiming, aborted, ending], return_when=asyncio.FIRST_COMPLETED)
            if claiming.done():
                claiming.result()
            return ending.result() if ending.done() else None
        finally:
            self._link.draining = True
            tasks = [claiming, aborted, ending, *self._busy]
            if ending.done() and self._busy:
                # The receipt for the result that ended the run may still be on its way.
                await asyncio.wait(self._busy, timeout=0.2)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def drain(self) -> None:
        if self._busy and not self._link.draining:
            log.info("Finishing the work in hand (%d). Interrupt again to give it up.", len(self._busy))
        self._link.draining = True
        self._changed.set()

    async def abort(self) -> None:
        self._aborted.set()

    async def _run_ending(self) -> Run:
        if self._request.run is None:
            return await asyncio.Future()
        return await self._link.patiently(partial(self._link.client.wait, self._request.run), math.inf)

    async def _claim_until_drained(self) -> None:
        try:
            while not self._link.draining:
                self._changed.clear()
                if free := min(self._slots - len(self._busy), limits.CLAIMS_PER_CALL):
                    await self._claim(free)
                else:
                    await self._changed.wait()
        except TurnoutError:
            await self._finish_busy()
            raise
        await self._finish_busy()

    async def _finish_busy(self) -> None:
        self._link.draining = True
        if self._busy:
            await asyncio.wait(self._busy)

    async def _claim(self, free: int) -> None:
        began = time.monotonic()
        claims: list[Claim] = []
        try:
            if offer := self._offer():
                request = asdict(replace(offer, limit=free, wait=_POLL_SECONDS))
                claims = await self._link.patiently(partial(self._link.client.claim, **request), 0)
        except TurnoutError as error:
            # Claims that cannot be read would each use up an attempt.
            if error.status < 500 or error.code == "incompatible_server":
                raise
            if not isinstance(error, Unavailable):
                log.warning("Could not claim: %s", error)
        for claim in claims:
            slot = asyncio.create_task(self._fill_slot(claim))
            self._busy.add(slot)
            slot.add_done_callback(self._free_slot)
        if not claims and not self._link.draining:
            # A server may answer early, as it does while it shuts down.
            await asyncio.sleep(began + _POLL_SECONDS - time.monotonic())

    def _free_slot(self, slot: asyncio.Task[None]) -> None:
        self._busy.discard(slot)
        self._changed.set()
        if not slot.cancelled() and (error := slot.exception()):
            log.error("Could not finish a piece of work", exc_info=error)

    async def _fill_slot(self, first: Claim) -> None:
        claims = [first]
        while claims:
            receipt = await Attempt(self._link, claims[0], self._offer).run(self._performer)
            claims = receipt.next if receipt else []

    def _offer(self) -> ClaimWork | None:
        return None if self._link.draining else self._performer.offer(replace(self._request, key=new_key()))
