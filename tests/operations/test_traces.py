import asyncio
import os
from pathlib import Path
from uuid import UUID

import httpx
import pytest
from opentelemetry.sdk.trace import TracerProvider

from tests.support.monitors import outline, spans_in
from tests.support.processes import ADMIN_TOKEN
from tests.support.service import ADMIN, ended, fail, next_claim, publish, start, submit
from tests.worker.site import Site, script, task
from turnout import enqueue, wire
from turnout.service.monitoring.tracing import exporter, tracing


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


def traced_site(cluster, **settings):
    cluster.env |= {name: os.environ[name] for name in ("OTEL_EXPORTER_OTLP_ENDPOINT", "NO_PROXY")} | settings
    return Site(cluster, tasks=Path(__file__).with_name("traced_tasks.py"))


def in_request(start):
    """Call `start` inside a span, and return its result and that span."""
    with TracerProvider().get_tracer("web").start_as_current_span("request") as span:
        return start(), span.get_span_context()


def under(request, received):
    spans = [span for span in spans_in(received) if span.trace_id == request.trace_id.to_bytes(16)]
    return list(outline(spans, request.span_id.to_bytes(8)))


@pytest.mark.heavy
async def test_a_trace_runs_from_the_request_into_the_tasks_own_spans(cluster, db, collector):
    def act():
        site = traced_site(cluster)
        site.publish("child", task("post"), script("echo $TRACEPARENT", capture="text"))
        site.publish("flow", {"kind": "workflow", "workflow": "child"})
        queued, by_connection = in_request(lambda: enqueue("pack", connection=db))
        flow, by_client = in_request(lambda: site.client.start("flow").id)

        def post(traceparent):
            headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "traceparent": traceparent}
            answer = httpx.post(
                f"{cluster.url}/v1/runs", json={"task": "pack"}, headers=headers, trust_env=False
            )
            return answer.json()["id"]

        _, by_header = in_request(lambda: None)
        runs = [post(f"00-{by_header.trace_id:032x}-{by_header.span_id:016x}-01"), post("nonsense")]
        runs.append(post(f"00-{'0' * 32}-{'b' * 16}-01"))
        unsampled = post(f"00-{'a' * 32}-{'b' * 16}-00")
        assert [site.result(run) for run in (queued, unsampled, *runs)] == [None] * 5
        assert site.result(flow).startswith(f"00-{by_client.trace_id:032x}-")
        assert site.worker.stop() == 0
        return by_connection, by_client, by_header, runs[1]

    by_connection, by_client, by_header, untraced = await asyncio.to_thread(act)
    job = ["task:pack", "  pack", "    pack attempt", "      packing"]
    assert under(by_connection, collector) == under(by_header, collector) == job
    assert under(by_client, collector) == [
        "flow",
        "  n0",
        "    child",
        "      n0",
        "        n0 attempt",
        "          posting",
        "      n1",
        "        n1 attempt",
    ]
    assert (
        list(outline([span for span in spans_in(collector) if span.trace_id == UUID(untraced).bytes])) == job
    )
    assert len({span.trace_id for span in spans_in(collector)}) == 5


@pytest.mark.heavy
async def test_with_no_spans_from_turnout_a_tasks_own_go_under_the_request(cluster, collector):
    def act():
        site = traced_site(cluster, OTEL_TRACES_EXPORTER="none")
        run, request = in_request(lambda: site.client.start(task="pack").id)
        site.result(run)
        return request

    assert under(await asyncio.to_thread(act), collector) == ["packing"]
