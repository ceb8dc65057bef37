from fastapi.testclient import TestClient
from gallery.tasks import export, render_album
from gallery.web import app


def test_the_last_title_is_rendered(turnout_jobs):
    for title in ("Sumer", "Summer"):
        TestClient(app).put("/albums/2027", params={"title": title})

    [job] = turnout_jobs.run()

    assert job.output == "<h1>Summer</h1>"
    turnout_jobs.assert_enqueued(render_album, album="2027")


def test_an_export_reports_its_progress(turnout_ctx):
    assert export(["a.png", "b.png"], turnout_ctx) == 2
    assert turnout_ctx.reached == (2, 2, "b.png")
