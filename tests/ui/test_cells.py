import pytest
from playwright.sync_api import expect

from tests.ui.browser import button, group

pytestmark = pytest.mark.heavy
CODE = """\
print("Asking first.")
said = await refund(order="A-17\\u200b", cents=2**70 + 1)
raise ValueError(said)
"""


def test_a_tool_call_is_approved_with_its_exact_arguments_and_an_error_marks_its_line(page, turnout):
    turnout.publish({"name": "refunds", "nodes": {"mend": {"kind": "cell", "code": "{{ input }}"}}})
    page.goto(f"/runs/{turnout.start('refunds', CODE).id}")
    expect(page.get_by_role("button", name="Call 1: refund")).to_be_visible()
    page.get_by_role("link", name="Answer").click()
    expect(page.get_by_role("button", name="Call refund?")).to_be_visible()
    expect(group(page, "Arguments")).to_have_text(rf'{{ "order": "A-17\u200b", "cents": {2**70 + 1} }}')
    page.get_by_label("Note").fill("Once only.")
    button(page, "Approved").click()
    expect(page.get_by_text("Your answer is recorded.")).to_be_visible()

    page.go_back()
    expect(page.locator(".wrong-line")).to_have_text("raise ValueError(said)")
    expect(group(page, "Log")).to_have_text("Asking first.")
    expect(page.locator("main").get_by_role("alert")).to_contain_text(f"refunded {2**70 + 1}")
