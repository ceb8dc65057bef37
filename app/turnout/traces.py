"""W3C `traceparent` values, to and from OpenTelemetry's current context. Nothing here imports it first."""

import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.trace import Span

PATTERN = r"^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$"


def if_valid(traceparent: str | None) -> str | None:
    """Return None for a malformed value or an id of zero: the standard has such a one ignored."""
    if traceparent is None or not re.fullmatch(PATTERN, traceparent):
        return None
    return traceparent if all(int(id, 16) for id in traceparent.split("-")[1:3]) else None


def traceparent_of(trace_id: int, span_id: int, flags: int) -> str:
    return f"00-{trace_id:032x}-{span_id:016x}-{flags:02x}"


def current_traceparent() -> str | None:
    if not _is_loaded():
        return None
    span = sys.modules["opentelemetry.trace"].get_current_span().get_span_context()
    return traceparent_of(span.trace_id, span.span_id, span.trace_flags) if span.is_valid else None


def remote_span(traceparent: str) -> "Span":
    from opentelemetry.trace import NonRecordingSpan, SpanContext, TraceFlags

    _, trace_id, span_id, flags = (int(part, 16) for part in traceparent.split("-"))
    return NonRecordingSpan(SpanContext(trace_id, span_id, is_remote=True, trace_flags=TraceFlags(flags)))


def make_current(traceparent: str) -> None:
    """Make this the parent of the spans that are started in the present context."""
    if _is_loaded():
        from opentelemetry import context, trace

        context.attach(trace.set_span_in_context(remote_span(traceparent)))


def _is_loaded() -> bool:
    return hasattr(sys.modules.get("opentelemetry.trace"), "get_current_span")
