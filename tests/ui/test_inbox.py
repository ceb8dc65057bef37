import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.heavy
BIG = 2**70 + 1


def test_an_approver_answers_in_a_form_made_from_the_contract(visitor, turnout):
    form = {"properties": {"budget": {"type": "integer", "title": "Budget"}}, "required": ["budget"]}
    prompt = "**Ship it?** <script>window.ran = true</script> [More](javascript:void(0))"
    node = {"kind": "human", "prompt": prompt, "output_schema": form, "outcomes": ["approved", "sent_back"]}
    turnout.publish({"name": "shipping", "nodes": {"review": node}})
    run = turnout.start("shipping")
    visitor.request.post(
        "/v1/session", data={"secret": turnout.create_token("reviewer-1", ["approver"]).token}
    )
    visitor.goto(f"/runs/{run.id}")
    visitor.get_by_role("link", name="Answer").click()
    expect(visitor.locator("strong")).to_have_text("Ship it?")
    expect(visitor.get_by_text("<script>window.ran = true</script>")).to_be_visible()
    assert visitor.locator("main script, a[href^=javascript]").count() == 0

    visitor.get_by_role("button", name="Approved").click()
    expect(visitor.locator("main").get_by_role("alert")).to_contain_text("budget")
    visitor.get_by_label("Budget").press_sequentially(str(BIG))
    visitor.get_by_role("button", name="Approved").click()
    expect(visitor.get_by_text("Your answer is recorded.")).to_be_visible()
    result = turnout.result(run.id)
    assert (result["outcome"], result["budget"], result["answers"][0]["by"]) == (
        "approved",
        BIG,
        "reviewer-1",
    )


def test_agent_work_is_done_by_hand_even_after_a_refused_result(page, turnout):
    contract = {"type": "object", "properties": {"title": {"type": "string", "minLength": 3}}}
    turnout.publish(
        {
            "name": "by-hand",
            "nodes": {"name": {"kind": "agent", "prompt": "Name it.", "output_schema": contract}},
        }
    )
    run = turnout.start("by-hand", priority=100)
    page.goto("/inbox")
    page.get_by_role("tab", name="Agent work").click()
    page.get_by_label("title").fill("x")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("main").get_by_role("alert")).to_contain_text("$.title")
    page.get_by_label("title").fill("Silt")
    page.get_by_role("button", name="Submit").click()
    assert turnout.result(run.id, timeout=20) == {"title": "Silt"}


def test_an_answer_that_is_bare_text_has_a_labelled_field(page, turnout):
    node = {"kind": "agent", "prompt": "Name it.", "output_schema": {"type": "string"}}
    turnout.publish({"name": "bare", "nodes": {"name": node}})
    run = turnout.start("bare", priority=100)
    page.goto("/inbox")
    page.get_by_role("tab", name="Agent work").click()
    page.get_by_role("textbox", name="Answer", exact=True).fill("Silt")
    page.get_by_role("button", name="Submit").click()
    assert turnout.result(run.id, timeout=20) == "Silt"


def test_a_second_approver_sees_the_first_answer_and_can_come_to_agree(page, site, turnout):
    form = {"properties": {"amount": {"type": "number"}, "note": {"type": "string"}}}
    node = {"kind": "human", "prompt": "Pay?", "output_schema": form, "outcomes": ["pay"], "approvals": 2}
    turnout.publish({"name": "twice", "nodes": {"ask": node}})
    run = turnout.start("twice")
    first = site.client(turnout.create_token("reviewer-1", ["approver"]).token)
    first.answer(run.waiting_on.work_id, {"outcome": "pay", "amount": 40.5, "note": "Mine."})
    page.goto(f"/inbox?work={run.waiting_on.work_id}")
    expect(page.get_by_label("The answer of reviewer-1", exact=True)).to_contain_text("40.5")
    page.get_by_label("amount").fill("12")
    page.get_by_label("note").fill("Theirs.")
    page.get_by_role("button", name="Pay", exact=True).click()
    expect(page.locator("main").get_by_role("alert")).to_contain_text('that of "reviewer-1" in "amount"')
    page.get_by_role("button", name="Use these values").first.click()
    expect(page.get_by_label("amount")).to_have_value("40.5")
    page.get_by_role("button", name="Pay", exact=True).click()
    given = [one["output"] for one in turnout.result(run.id, timeout=20)["answers"]]
    assert [(one["amount"], one["note"]) for one in given] == [(40.5, "Mine."), (40.5, "Theirs.")]
