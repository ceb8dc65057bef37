"""Routes for load balancers, Prometheus and `turnout doctor`."""

from litestar import Response, Router, get

from turnout import wire
from turnout.api.calls import Call
from turnout.service.monitoring.diagnosis import diagnose


@get("/ready", opt={"public": True})
async def ready(request: Call) -> dict[str, str]:
    """503 unless the server can write to its database. It needs no token."""
    await request.service.readiness.require()
    return {"status": "ready"}


@get("/metrics", include_in_schema=False)
async def metrics(request: Call) -> Response[bytes]:
    # Loaded at the first scrape, as most servers never get one.
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, PROCESS_COLLECTOR, generate_latest

    from turnout.service.monitoring.metrics import take_snapshot

    text = generate_latest(await take_snapshot(request.service.store)) + generate_latest(PROCESS_COLLECTOR)
    return Response(text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


@get("/v1/doctor")
async def run_diagnosis(request: Call) -> wire.Page[wire.Finding]:
    """Checks of the database, the workers and the queues."""
    service = request.service
    return wire.Page(await diagnose(service.store, await service.readiness.obstacle()))


router = Router("/", tags=["server"], route_handlers=[ready, metrics, run_diagnosis])
