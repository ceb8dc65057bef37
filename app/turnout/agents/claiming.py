"""The claim loop: take work into free slots, keep its leases, and report how it went."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import asdict, replace

from turnout import limits
from turnout.agents.handling import Assignment, Handlers, Result, WorkFailed, log
from turnout.client import AsyncClient
from turnout.client.asynchronous import new_key
from turnout.client.transport import Backoff
from turnout.errors import Conflict, NotFound, TurnoutError, Unavailable
from turnout.wire import Claim, ClaimWork, Receipt, Run

T = TypeVar("T")

# A drain lets the poll in flight end, since work granted to a dropped one would sit out its whole lease.
_POLL_SECONDS = 1
# A renewal is also how a cancel is learned of, so long leases are renewed far sooner than they need.
_RENEW_SECONDS = 3
_LAST_WORD_SECONDS = 2


class ClaimLoop:
    """All its methods run on one event loop. Its client must not retry: patience is decided here."""

    def __init__(self, client: AsyncClient, request: ClaimWork, handlers: Handlers, slots: int) -> None:
        self._client = client
        self._request = request
        self._handlers = handlers
        self._slots = slots
        self._busy: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._aborted = asyncio.Event()
        self._draining = False
        self._connected = asyncio.Event()
        self._connected.set()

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
            self._draining = True
            tasks = [claiming, aborted, ending, *self._busy]
            if ending.done() and self._busy:
                # The receipt for the result that ended the run may still be on its way.
                await asyncio.wait(self._busy, timeout=0.2)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def drain(self) -> None:
        if self._busy and not self._draining:
            log.info("Finishing the work in hand (%d). Interrupt again to give it up.", len(self._busy))
        self._draining = True
        self._changed.set()

    async def abort(self) -> None:
        self._aborted.set()

    async def _run_ending(self) -> Run:
        if self._request.run is None:
            return await asyncio.Future()
        return await self._patiently(partial(self._client.wait, self._request.run), lambda: False)

    async def _claim_until_drained(self) -> None:
        try:
            while not self._draining:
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
        self._draining = True
        if self._busy:
            await asyncio.wait(self._busy)

    async def _claim(self, free: int) -> None:
        request = replace(self._request, limit=free, wait=_POLL_SECONDS, key=new_key())
        began = time.monotonic()
        try:
            claims = await self._patiently(
                partial(self._client.claim, **asdict(request)), lambda: self._draining
            )
        except TurnoutError as error:
            # Claims that cannot be read would each use up an attempt.
            if error.status < 500 or error.code == "incompatible_server":
                raise
            if not isinstance(error, Unavailable):
                log.warning("Could not claim: %s", error)
            claims = []
        for claim in claims:
            slot = asyncio.create_task(self._fill_slot(claim))
            self._busy.add(slot)
            slot.add_done_callback(self._free_slot)
        if not claims and not self._draining:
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
            receipt = await self._attempt(claims[0])
            claims = receipt.next if receipt else []

    async def _attempt(self, claim: Claim) -> Receipt | None:
        log.info("%s: claimed, attempt %d of %d", _name(claim), claim.attempt, claim.max_attempts)
        assignment = Assignment.of(claim)
        lease = asyncio.create_task(self._keep_lease(claim, assignment))
        try:
            outcome = await self._handlers.handle(assignment)
            if assignment.cancelled.is_set():
                log.warning("%s: dropped. %s", _name(claim), lease.result())
                return None
            return await self._report(claim, outcome)
        except TurnoutError as error:
            log.warning("%s: not accepted. %s", _name(claim), error)
            return None
        except asyncio.CancelledError:
            self._handlers.cancel(assignment)
            # Handing the work back spares the next claimant the rest of the lease.
            with suppress(TurnoutError, TimeoutError):
                async with asyncio.timeout(_LAST_WORD_SECONDS):
                    await self._client.fail(
                        claim.id, claim.token, "The agent was stopped before it finished."
                    )
            raise
        finally:
            lease.cancel()

    async def _keep_lease(self, claim: Claim, assignment: Assignment) -> str:
        """Renew until the claim is lost. Then stop the handler, and return the reason."""
        while True:
            await asyncio.sleep(min(claim.lease_seconds / 3, _RENEW_SECONDS))
            try:
                # A renewal on a dead connection must leave time for another.
                async with asyncio.timeout(max(claim.lease_seconds / 3, _RENEW_SECONDS)):
                    await self._client.renew(claim.id, claim.token)
            except TimeoutError:
                continue
            except TurnoutError as error:
                if error.status < 500:
                    self._handlers.cancel(assignment)
                    return error.message

    async def _report(self, claim: Claim, outcome: Result | WorkFailed) -> Receipt:
        following = None if self._draining else replace(self._request, key=new_key())
        began = time.monotonic()

        def give_up() -> bool:
            return self._draining and time.monotonic() - began > claim.lease_seconds

        if isinstance(outcome, Result):
            submit = partial(
                self._client.submit,
                claim.id,
                claim.token,
                outcome.output,
                usage=outcome.usage,
                next=following,
            )
            try:
                receipt = await self._patiently(submit, give_up)
            except (Conflict, NotFound, Unavailable):
                raise
            except TurnoutError as refusal:
                if refusal.code == "contract":
                    paths = "\n".join(map(str, refusal.problems)) or refusal.message
                    outcome = WorkFailed(f"The result breaks its contract:\n{paths}", usage=outcome.usage)
                else:
                    outcome = WorkFailed(str(refusal))  # The usage record may be what was refused.
            else:
                log.info("%s: done", _name(claim))
                return receipt

        message = str(outcome) or "The handler failed."
        log.warning("%s: failed. %s", _name(claim), message)
        fail = partial(
            self._client.fail,
            claim.id,
            claim.token,
            message,
            retryable=outcome.retryable,
            retry_after=outcome.retry_after,
            usage=outcome.usage,
            next=following,
        )
        return await self._patiently(fail, give_up)

    async def _patiently(self, call: Callable[[], Awaitable[T]], give_up: Callable[[], bool]) -> T:
        backoff = Backoff(math.inf)
        while True:
            try:
                answer = await call()
            except Unavailable as error:
                if give_up():
                    raise
                if self._connected.is_set():
                    log.warning("%s Waiting for it.", error)
                    self._connected.clear()
                # The first call to get through wakes the others: a temporary server may not stay for long.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._connected.wait(), backoff.next_pause())
            else:
                if not self._connected.is_set():
                    log.info("Connected to %s.", self._client.url)
                    self._connected.set()
                return answer


def _name(claim: Claim) -> str:
    return f"{claim.workflow}/{claim.node} {claim.id}"
