"""An agent's step as it works, what a run has used, and projects."""

import base64
import zipfile

import pytest
from playwright.sync_api import expect

from tests.ui.browser import button, field, group
from turnout.wire import Usage

pytestmark = pytest.mark.heavy
MARKUP = "<img src=x onerror='window.ran = true'>"
PIXEL = base64.b64decode("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=")


def test_an_agent_is_watched_and_told_until_its_budget_is_spent_and_then_raised(page, turnout):
    nodes = {
        "draft": {"kind": "agent", "prompt": "Draft.", "next": "polish"},
        "polish": {"kind": "agent", "prompt": "Polish.", "input": None, "cache": "1h"},
    }
    turnout.publish({"name": "watched", "limits": {"tokens": 1000}, "nodes": nodes})
    run = turnout.start("watched")
    [first] = turnout.claim(run=run.id, worker="writer-1")
    turnout.append_log(first.id, first.token, "No luck.\n")
    turnout.fail(first.id, first.token, "Rate limited.", retry_after=0, counted=False)
    [claim] = turnout.claim(run=run.id, worker="writer-1", wait=20)
    turnout.append_log(claim.id, claim.token, "An early line.\n" * 10_000 + "Reading the brief.\n")

    page.goto(f"/runs/{run.id}")
    transcript = group(page, "Transcript of attempt 1, again")
    expect(transcript).to_contain_text("Reading the brief.")
    expect(group(page, "Transcript of attempt 1")).to_have_text("No luck.")
    expect(page.get_by_text("used up no attempt: Rate limited.")).to_be_visible()
    expect(group(page, "Summary")).to_contain_text("unknown, limit 1,000")
    turnout.append_log(claim.id, claim.token, MARKUP)
    expect(transcript).to_contain_text(f"Reading the brief. {MARKUP}")
    assert transcript.evaluate("box => box.scrollHeight - box.scrollTop - box.clientHeight") < 2

    field(page, "Message to the agent").fill("Keep it short.")
    button(page, "Send").click()
    expect(group(page, "Messages")).to_contain_text("Keep it short.")
    assert turnout.renew(claim.id, claim.token).messages == 1

    for name, content in {"dot.gif": PIXEL, "chart.svg": MARKUP.encode(), "build.zip": b"PK"}.items():
        turnout.attach(claim.id, claim.token, name, content)
    turnout.submit(claim.id, claim.token, "Done.", usage=Usage("large", 1200, 300))
    expect(group(page, "Summary")).to_contain_text("at least 1,500, limit 1,000")
    expect(group(page, "Summary")).to_contain_text("Costunknown")
    button(page, "draft: completed").click()
    expect(page.get_by_text("1,200 tokens in, 300 out · cost unknown")).to_be_visible()
    page.get_by_role("button", name="chart.svg").click()
    expect(group(page, "chart.svg")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    page.get_by_role("button", name="dot.gif").click()
    expect(page.get_by_alt_text("dot.gif")).to_have_js_property("naturalWidth", 1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download build.zip").click()
    assert download.value.path().read_bytes() == b"PK"

    button(page, "Raise limits").click()
    field(page, "Tokens").fill("5000")
    button(page, "Retry the run").click()
    expect(button(page, "polish: waiting")).to_be_visible()
    expect(group(page, "Summary")).to_contain_text("limit 5,000")

    [polish] = turnout.claim(run=run.id)
    turnout.append_log(polish.id, polish.token, "Polishing.")
    turnout.submit(polish.id, polish.token, "Polished.")
    again = turnout.start("watched")
    [draft] = turnout.claim(run=again.id)
    turnout.submit(draft.id, draft.token, "Done again.")
    page.goto(f"/runs/{again.id}")
    button(page, "polish: completed").click()
    page.get_by_role("link", name="Reused from an earlier step").click()
    expect(group(page, "Transcript of attempt 1")).to_have_text("Polishing.")


def test_a_project_has_its_goals_runs_and_archive(page, turnout):
    page.goto("/projects")
    button(page, "New project").click()
    page.get_by_label("Name").fill("harbour")
    field(page, "Goals").fill(f"Dredge the channel\n{MARKUP}")
    button(page, "Save").click()
    expect(page.get_by_role("listitem")).to_have_text(["Dredge the channel", MARKUP])

    turnout.publish({"name": "survey", "nodes": {"hold": {"kind": "wait", "signal": "go"}}})
    first = turnout.start("survey", project="harbour")
    second = turnout.start("survey", project="harbour", after=[first.id])
    turnout.assign_pull_request(first.id, "https://git.example/port/silt/pull/12")
    page.goto(f"/runs/{second.id}")
    page.get_by_role("link", name="Open the run that goes first").click()
    expect(page.get_by_role("link", name="port/silt#12")).to_have_attribute(
        "href", "https://git.example/port/silt/pull/12"
    )
    page.get_by_role("link", name="Project harbour").click()
    expect(page.get_by_role("link", name="2 running")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the archive").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert f"runs/{second.id}/run.json" in archive.namelist()
