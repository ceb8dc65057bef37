import os
from uuid import UUID

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Listening
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.service import ADMIN, ended, fail, next_claim, publish, start, submit
from turnout import wire
from turnout.service.monitoring.tracing import exporter, tracing


@pytest.fixture
async def collector(monkeypatch):
    """The requests that a collector of traces has been sent, as their headers and their bodies."""
    received = []

    async def receive(request):
        received.append((request.headers, ExportTraceServiceRequest.FromString(await request.read())))
        return web.Response()

    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    app = web.Application()
    app.router.add_post("/v1/traces", receive)
    async with Listening(app) as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", str(server.make_url("")))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield received


def spans_in(received):
    resources = (resource for _, body in received for resource in body.resource_spans)
    return [span for resource in resources for scope in resource.scope_spans for span in scope.spans]


def outline(spans, parent=b"", depth=0):
    for span in sorted(spans, key=lambda span: span.start_time_unix_nano):
        if span.parent_span_id == parent:
            yield f"{'  ' * depth}{span.name} {span.status.message}".rstrip()
            yield from outline(spans, span.span_id, depth + 1)


async def test_a_run_is_one_trace_with_its_children_attempts_and_retry(
    service, collector, clock, monkeypatch
):
    monkeypatch.setattr(exporter, "_PAGE", 3)
    monkeypatch.setenv("OTEL_SERVICE_NAME", "shop")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=k1")
    await publish(service, {"ask": {"kind": "agent", "prompt": "Go.", "retry": {"attempts": 1}}}, "child")
    await publish(service, {"call": {"kind": "workflow", "workflow": "child"}})
    run = await start(service, "private-input")
    async with tracing(service.store):
        await fail(service, await next_claim(service), "private-message")
        await ended(service, run)
        await service.runs.retry(ADMIN, run.id, wire.RetryRun())
        clock.advance(3 * 86400)
        await submit(service, await next_claim(service), usage=wire.Usage(input_tokens=7))
        await ended(service, run)

    spans = spans_in(collector)
    assert list(outline(spans)) == [
        "flow child_failed",
        "  call child_failed",
        "    child work_failed",
        "      ask work_failed",
        "        ask attempt work_failed",
        "  flow",
        "    call",
        "      child",
        "        ask",
        "          ask attempt",
    ]
    assert len(spans) == len({span.span_id for span in spans}) == 10
    assert {span.trace_id for span in spans} == {UUID(run.id).bytes}
    assert spans[-1].end_time_unix_nano - spans[-1].start_time_unix_nano >= 3 * 86400e9
    headers, body = collector[-1]
    assert headers["x-key"] == "k1"
    assert '"shop"' in str(body) and "gen_ai.usage.input_tokens" in str(body)
    assert "private" not in str(collector)


async def test_a_sampler_picks_its_share_of_runs(service, collector, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.4")
    await publish(service, {"same": {"kind": "transform"}})
    async with tracing(service.store):
        await service.runs.start(ADMIN, [wire.StartRun("flow")] * 80)
    assert 5 < len({span.trace_id for span in spans_in(collector)}) < 65


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", ""),
        ("OTEL_SDK_DISABLED", "TRUE", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "Traces are off"),
    ],
)
async def test_the_standard_settings_turn_traces_off(collector, monkeypatch, caplog, name, value, said):
    monkeypatch.setenv(name, value)
    async with tracing(None):  # It would fail on the store, if it so much as looked at it.
        assert "".join(caplog.messages).partition(":")[0] == said
