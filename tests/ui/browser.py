"""Starting the machine's Chromium, and finding things in its pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)


def faults_of(page):
    """A list that gains each script error, and each breach of the content security policy."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    page.on(
        "console", lambda line: faults.append(line.text) if "Content Security Policy" in line.text else None
    )
    return faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def group(page, name):
    return page.get_by_role("group", name=name, exact=True)
