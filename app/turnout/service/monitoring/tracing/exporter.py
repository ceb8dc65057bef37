"""Sending the trace of each root run that this process has ended. No transition ever waits for it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import set_span_in_context

from turnout.engine.core.state import Run, Work
from turnout.errors import Unavailable
from turnout.service.monitoring.tracing.spans import Spans, attempt_span_id, hashed, trace_id
from turnout.store import queries
from turnout.store.postgres import Store
from turnout.traces import remote_span, traceparent_of
from turnout.values import fingerprint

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
        self._waiting: asyncio.Queue[tuple[str, str | None, int]] = asyncio.Queue(_MOST_WAITING)
        self._dropped = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._store.tally.on_root_ended, self._store.attempt_span = self._offer, self._attempt_span
        sending = asyncio.create_task(self._run())
        try:
            yield
        finally:
            self._store.tally.on_root_ended = self._store.attempt_span = None
            with suppress(TimeoutError):
                await asyncio.wait_for(self._waiting.join(), _LAST_SEND_SECONDS)
            sending.cancel()
            self._collector.shutdown()  # type: ignore[no-untyped-call]

    def _is_sampled(self, root_id: str, parent: str | None) -> bool:
        # A sampler expects the end of an id to be random, and a UUID has fixed bits there.
        id = trace_id(root_id, parent) if parent else hashed(root_id)
        context = set_span_in_context(remote_span(parent), Context()) if parent else Context()
        return self._sampler.should_sample(context, id, "run").decision is Decision.RECORD_AND_SAMPLE

    def _attempt_span(self, work: Work) -> str:
        """Return the traceparent of the span that this claim's attempt will have when its run has ended."""
        span = attempt_span_id(work.root_id, fingerprint(work.token or ""))
        is_sampled = self._is_sampled(work.root_id, work.trace)
        return traceparent_of(trace_id(work.root_id, work.trace), span, is_sampled)

    def _offer(self, root: Run, last: int) -> None:
        if self._is_sampled(root.id, root.cursor.traceparent):
            try:
                self._waiting.put_nowait((root.id, root.cursor.traceparent, last))
            except asyncio.QueueFull:
                self._dropped += 1

    async def _run(self) -> None:
        while True:
            root_id, parent, last = await self._waiting.get()
            try:
                await self._trace(root_id, parent, last)
                if self._waiting.empty():
                    await self._send()
            except Unavailable:
                self._dropped += 1
            except Exception:
                log.exception("The run's trace could not be made.", extra={"run_id": root_id})
            self._waiting.task_done()

    async def _trace(self, root_id: str, parent: str | None, last: int) -> None:
        """Make a tree's spans since its last retry. Earlier ones were sent when the run failed."""
        start = await queries.last_retry(self._store, root_id, last)
        self._spans.begin(root_id, parent)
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
