"""Mocks of Sentry and of a collector of traces."""

import gzip
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Listening
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@pytest.fixture
def events(cluster):
    """The events that a mock of Sentry has been sent."""
    received = []

    class Sentry(BaseHTTPRequestHandler):
        def do_POST(self):
            _, *lines = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))).splitlines()
            items = zip(map(json.loads, lines[::2]), lines[1::2], strict=True)
            received.extend(json.loads(body) for header, body in items if header["type"] == "event")
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Sentry) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        cluster.env |= {"SENTRY_DSN": f"http://key@127.0.0.1:{server.server_port}/1", "NO_PROXY": "127.0.0.1"}
        yield received
        server.shutdown()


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
