import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.heavy


def test_the_printed_link_signs_in_once(visitor, site):
    [link] = re.findall(r"http://\S+#sign-in=\S+", site.server.log)
    visitor.goto(link)
    expect(visitor.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    assert "sign-in" not in visitor.url
    assert visitor.evaluate("document.cookie") == ""

    visitor.get_by_role("button", name="Sign out").click()
    expect(visitor.get_by_role("heading", name="Sign in")).to_be_visible()
    visitor.goto(link)
    expect(visitor.get_by_role("alert")).to_contain_text("A link works once")


def test_a_pasted_token_shows_what_its_role_may_do_until_it_is_revoked(visitor, turnout):
    turnout.publish({"name": "watched", "nodes": {"rest": {"kind": "wait", "signal": "go"}}})
    run, token = turnout.start("watched"), turnout.create_token("viewer-1", ["viewer"])
    visitor.goto(f"/runs/{run.id}")
    visitor.get_by_label("Token").fill(token.token)
    visitor.keyboard.press("Enter")
    expect(visitor.get_by_text('It waits for the signal "go".')).to_be_visible()
    expect(visitor.get_by_role("button", name=re.compile("Cancel|Pause|Signal|Fork"))).to_have_count(0)
    expect(visitor.get_by_role("link", name="Tokens")).to_have_count(0)

    turnout.revoke_token(token.id)
    expect(visitor.get_by_role("heading", name="Sign in")).to_be_visible()
