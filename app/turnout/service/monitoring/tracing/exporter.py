"""Sending the trace of each root run that this process has ended. No transition ever waits for it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import Decision

from turnout.errors import Unavailable
from turnout.service.monitoring.tracing.spans import Spans, hashed
from turnout.store import queries
from turnout.store.postgres import Store

log = logging.getLogger(__name__)

_MOST_WAITING = 10_000
_PAGE = 500
_SPANS_PER_REQUEST = 512
_LAST_SEND_SECONDS = 3


class Exporter:
    def __init__(self, store: Store) -> None:
        self._store = store
        ours = {"service.name": "turnout", "service.version": version("turnout")}
        self._spans = Spans(Resource.create(ours).merge(OTELResourceDetector().detect()))
        self._sampler = TracerProvider(shutdown_on_exit=False).sampler
        self._collector = OTLPSpanExporter()
        self._waiting: asyncio.Queue[tuple[str, int]] = asyncio.Queue(_MOST_WAITING)
        self._dropped = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._store.tally.on_root_ended = self._offer
        sending = asyncio.create_task(self._run())
        try:
            yield
        finally:
            self._store.tally.on_root_ended = None
            with suppress(TimeoutError):
                await asyncio.wait_for(self._waiting.join(), _LAST_SEND_SECONDS)
            sending.cancel()
            self._collector.shutdown()  # type: ignore[no-untyped-call]

    def _offer(self, root_id: str, last: int) -> None:
        # A sampler expects the end of an id to be random, and a UUID has fixed bits there.
        if self._sampler.should_sample(None, hashed(root_id), "run").decision is Decision.RECORD_AND_SAMPLE:
            try:
                self._waiting.put_nowait((root_id, last))
            except asyncio.QueueFull:
                self._dropped += 1

    async def _run(self) -> None:
        while True:
            root_id, last = await self._waiting.get()
            try:
                await self._trace(root_id, last)
                if self._waiting.empty():
                    await self._send()
            except Unavailable:
                self._dropped += 1
            except Exception:
                log.exception("The run's trace could not be made.", extra={"run_id": root_id})
            self._waiting.task_done()

    async def _trace(self, root_id: str, last: int) -> None:
        """Make a tree's spans since its last retry. Earlier ones were sent when the run failed."""
        start = await queries.last_retry(self._store, root_id, last)
        self._spans.begin(root_id)
        for first in range(start, last + 1, _PAGE):
            entries = await queries.entries_to_trace(
                self._store, root_id, first, min(first + _PAGE - 1, last)
            )
            plans = await self._store.plans.many(self._store, {entry.version_id for entry in entries})
            for entry in entries:
                self._spans.add(entry, plans[entry.version_id].graphs[entry.graph])
            if len(self._spans.ended) >= _SPANS_PER_REQUEST:
                await self._send()

    async def _send(self) -> None:
        spans, self._spans.ended = self._spans.ended, []
        if spans:
            await asyncio.to_thread(self._collector.export, spans)
        if self._dropped:
            log.warning("%d traces were dropped. OTEL_TRACES_SAMPLER can ask for fewer.", self._dropped)
            self._dropped = 0
