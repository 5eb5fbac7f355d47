"""A real browser, for the HTML pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    """It holds the thread's event loop, so no command that connects can run meanwhile."""
    # The shell is the same engine without the browser around it, and opens a page in a fraction of the time.
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    # The browser can resolve no name, so that neither it nor a faulty page can reach any host.
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline)
