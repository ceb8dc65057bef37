"""The example projects, on real web servers and workers."""

import asyncio
import os
import re
from pathlib import Path

import httpx
import pytest

from tests.contrib.project import Project
from tests.support.monitors import outline, spans_in
from tests.support.processes import cluster_on
from tests.support.waiting import wait_until

pytestmark = pytest.mark.heavy
SHOP, GALLERY = (Path(__file__).with_name(name) for name in ("shop", "gallery"))
PYTEST = "-m", "pytest", "-p", "no:cacheprovider"


@pytest.fixture
def cluster(empty_database, tmp_path):
    """On a database that has no schema yet."""
    with cluster_on(empty_database, tmp_path) as cluster:
        yield cluster


def address(server, after):
    server.await_log(after)
    return re.search(rf"{after} (http://[\d.:]*\d)", server.log)[1]


def test_the_django_shop(cluster, events):
    project = Project(cluster, root=SHOP)
    cluster.env["PYTHONUNBUFFERED"] = "1"
    project.manage("migrate")
    site = cluster.spawn("runserver", "127.0.0.1:0", "--noreload", program=[project.manage_py])
    server = cluster.spawn("serve", "--port=0", "--processes=2", program=[project.manage_py, "turnout"])
    cluster.url = address(server, "is serving at")
    turnout = cluster.client()
    with httpx.Client(base_url=address(site, "server at"), trust_env=False, timeout=40) as web:

        def checkout(customer, card, cents):
            return web.post("/checkout", data={"customer": customer, "card": card, "cents": cents}).json()

        def statement(customer, **options):
            return web.post(f"/statements/{customer}", data=options).json()["job"]

        assert "over the limit" in checkout("ada", "good", 200_000)["error"]
        assert list(turnout.runs()) == []

        flaky, stolen = checkout("ada", "flaky", 1250)["job"], checkout("eve", "stolen", 1)["job"]
        receipt = {"to": "ada@example.com", "total": "12.5", "urgent": True}
        assert web.get(f"/receipts/{flaky}").json() == receipt
        assert web.get(f"/receipts/{stolen}").json() == {"error": "Fatal: The card was declined."}
        for _ in range(20):
            checkout("bob", "good", 1)

        assert turnout.result(statement("ada"), timeout=40) == 1250
        assert statement("bob", delay="1h") == statement("bob")

    [attempts] = [step.attempts for step in turnout.steps(flaky)]
    assert [attempt.status for attempt in attempts] == ["failed", "failed", "completed"]
    assert "Charging order" in attempts[-1].log
    balances = "SELECT customer, array_agg(balance ORDER BY id) FROM shop_entry GROUP BY 1 ORDER BY 1"
    wait_until(lambda: project.sql("SELECT count(*) FROM shop_entry") >= [(21,)])
    assert project.sql(balances) == [("ada", [1250]), ("bob", list(range(1, 21)))]
    assert [(each.name, each.timezone) for each in turnout.schedules()] == [
        ("task:remove_empty_orders", "Europe/Paris")
    ]
    assert server.stop() == 0
    reported = {event["tags"]["turnout.run_id"]: event["exception"]["values"][-1] for event in events}
    assert len(events) == 2
    assert (reported[flaky]["type"], reported[stolen]["type"]) == ("ConnectionError", "Fatal")
    assert "The card was declined." in server.log


def test_the_shop_s_own_tests(cluster):
    assert "9 passed" in Project(cluster, root=SHOP).run(*PYTEST)


async def test_the_fastapi_gallery(cluster, collector):
    cluster.env |= {name: os.environ[name] for name in ("OTEL_EXPORTER_OTLP_ENDPOINT", "NO_PROXY")}
    cluster.env |= {"PYTHONPATH": str(GALLERY), "OTEL_BSP_SCHEDULE_DELAY": "50"}

    await asyncio.to_thread(use_gallery, cluster, collector)


def use_gallery(cluster, collector):
    site = cluster.spawn("gallery.web:app", "--port=0", program=["-m", "uvicorn"])
    cluster.serve("--import", "gallery.tasks", "--import", "gallery.legacy", worker=True)
    turnout = cluster.client()
    turnout.publish((GALLERY / "publish.yaml").read_text())
    with httpx.Client(base_url=address(site, "running on"), trust_env=False, timeout=40) as web:
        photo = {"name": "cat.png", "width": 640}
        assert [each["width"] for each in web.post("/photos/1", params=photo).json()] == [200, 640]
        assert web.post("/photos/2", params=photo).status_code == 409
        assert len(list(turnout.runs())) == 2

        renders = [web.put("/albums/2027", params={"title": title}).json() for title in ("Sumer", "Summer")]
        published = web.post("/photos/1/publish").json()
        packed, crashed = (web.post("/exports", json=["a.png", last]).json() for last in ("b.png", "b.raw"))

    assert [turnout.result(run, timeout=40) for run in renders] == ["<h1>Summer</h1>"] * 2
    assert turnout.result(published, timeout=40) == "cat.png is out, 400 wide."
    assert turnout.result(packed, timeout=40) == 2
    [step] = turnout.steps(packed)
    assert "Packing b.png" in step.attempts[0].log and step.progress.done == 2
    assert "exited with code 70" in turnout.wait(crashed, timeout=40).error.message

    def traces():
        spans = spans_in(collector)
        return [list(outline(spans, span.span_id)) for span in spans if span.name == "fastapi.endpoint"]

    wait_until(lambda: ["task:resize", "  resize", "    resize attempt", "      scale"] * 2 in traces())


def test_the_gallery_s_own_tests(cluster):
    own = cluster.spawn(*PYTEST[2:], GALLERY, program=PYTEST[:2])
    own.await_log("2 passed")
