"""Diffs, and approvals that are bound to a commit, on a real repository."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.ui.browser import button, group

pytestmark = pytest.mark.heavy
CHANGE = r"""
sed -i 's/low/<b>high\xe2\x80\xae/' tide.txt
git mv old.txt 'new ü.txt'
printf '\0\1' > 'a picture.bin'
seq 200000 > zebra.txt
echo 'All is well.' > "$TURNOUT_ARTIFACTS/report.txt"
echo 'Measured the tide.' >&2
"""


def test_a_person_approves_the_commit_whose_diff_is_on_show(page, turnout, tmp_path):
    setup = """git init -q; echo low > tide.txt; seq 20 > old.txt; git add .
        git -c user.name=author-1 -c user.email=author-1@example.com commit -qm Begin"""
    subprocess.run(["bash", "-ec", setup], cwd=tmp_path, check=True)
    change = {"kind": "script", "workspace": "write", "command": CHANGE, "capture": "text", "next": "approve"}
    nodes = {"change": change, "approve": {"kind": "human", "prompt": "Ship it?", "outcomes": ["ship"]}}
    turnout.publish({"name": "tides", "workspace": {"repo": "{{ input }}"}, "nodes": nodes})
    run = turnout.start("tides", str(tmp_path))
    page.goto(f"/runs/{run.id}")
    expect(button(page, "approve: waiting")).to_be_visible()
    commit = turnout.get_run(run.id).workspace.commit
    expect(group(page, "Summary")).to_contain_text(f"turnout/{run.id}Commit{commit[:12]}")
    expect(page.get_by_text("Update the branch")).to_have_count(0)
    button(page, "change: completed").click()
    expect(page.get_by_text("Made")).to_contain_text(commit[:12])
    expect(group(page, "step.diff")).to_contain_text("4 files changed +200,001 \N{MINUS SIGN}1")

    page.get_by_role("link", name="Answer").click()
    expect(group(page, "tide.txt").locator(".diff-code-insert")).to_have_text(r"<b>high\u202e")
    expect(group(page, "new ü.txt")).to_contain_text("renamed from old.txt")
    expect(group(page, "a picture.bin")).to_contain_text("binary")
    page.get_by_role("button", name="zebra.txt").click()
    expect(group(page, "zebra.txt").locator(".diff-line")).to_have_count(500)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("button", name="report.txt").click()
    expect(group(page, "report.txt")).to_have_text("All is well.")
    page.get_by_role("tab", name="Steps and transcripts").click()
    page.get_by_role("button", name="script change").click()
    expect(group(page, "Log of attempt 1")).to_contain_text("Measured the tide.")

    work = turnout.get_work(turnout.get_run(run.id).waiting_on.work_id)
    with page.expect_request("**/answer") as sent:
        button(page, "Ship").click()
    bound = {"output": {"outcome": "ship"}, "commit": commit, "input_digest": work.input_digest}
    assert work.input_digest and sent.value.post_data_json == bound
    assert turnout.result(run.id, timeout=20)["outcome"] == "ship"

    page.goto(f"/runs/{turnout.start('tides', str(tmp_path / 'missing')).id}")
    button(page, "#workspace: failed").click()
    expect(page.locator("main").get_by_role("alert")).to_contain_text("Failed at the workspace")
