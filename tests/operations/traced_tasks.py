"""Tasks of a project that sends its own spans."""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from turnout import task

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("shop")


@task
def pack():
    with tracer.start_as_current_span("packing"):
        pass


@task
async def post():
    with tracer.start_as_current_span("posting"):
        pass
