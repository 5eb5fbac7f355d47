"""The HTML trace, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.recording import Recording
from tests.support.wire import text
from tests.support.workspace import SAVED_SESSION

HOSTILE = "</script></title><img src=x onerror=\"document.title='owned'\"><!--$data"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    # The browser can resolve no name, so that neither it nor a faulty page can reach any host.
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def show(browser, project):
    """Opens a page, and afterwards checks that it raised no error and asked for nothing."""
    page, complaints, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    file = project.root / "trace.html"

    def open_page(export):
        project.write("s.jsonl", export.encode())
        file.write_text(project.ant("sessions", "trace", "s.jsonl", "--format=html").out, "ascii")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert (complaints, requests) == ([], [file.as_uri()])


def test_a_click_shows_a_thread_s_messages_or_a_call_s_input_and_result(show):
    session = Recording()
    session.turn(0, 10)
    worker = session.child(1, 9)
    session.call(1, 8, worker, given="pytest -q", result="12 passed", allowed_at=4)
    session.emit(8, "agent.message", worker, content=text("All green."))
    page = show(session.text)
    panel = page.locator("#panel")

    expect(panel).to_be_hidden()
    page.locator(".span.tool").click()
    expect(panel).to_contain_text(re.compile(r"bash.*Took4\.0s.*pytest -q.*12 passed", re.DOTALL))
    page.locator(".span.approval").click()
    expect(panel).to_contain_text("Waited3.0sOutcomeallowed")
    page.locator("button.label", has_text="worker").click()
    expect(panel).to_contain_text("All green.")
    expect(panel).not_to_contain_text("Go.")
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()


def test_the_page_has_the_terminal_s_figures_and_is_small(show, project):
    page = show(SAVED_SESSION.read_text())
    shown = " ".join(project.ant("sessions", "trace", "s.jsonl").out.split())

    rows = [" ".join(row.split()) for row in page.locator("#agents tr").all_inner_texts()[1:]]
    assert len(rows) > 3
    assert all(row in shown for row in rows)
    expect(page.locator(".row.lane")).to_have_count(6)
    expect(page.locator(".row.phase").first).to_contain_text("Investigate")
    assert (project.root / "trace.html").stat().st_size < 50_000


def test_it_follows_the_system_s_theme_and_can_be_switched(show):
    page = show(SAVED_SESSION.read_text())

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)[:3])) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.locator("#theme").click()
    assert not is_dark()


def test_text_from_the_session_stays_text(show):
    session = Recording(HOSTILE)
    session.turn(0, 4)
    session.emit(0, "workflow_run.created", workflow_run_id="run_1", name=HOSTILE)
    session.emit(1, "agent.message", content=text(HOSTILE))
    session.call(1, 4, name=HOSTILE, given=HOSTILE, result=HOSTILE)
    page = show(session.text)

    page.locator(".span.tool").click()
    expect(page.locator("#panel pre")).to_have_text([HOSTILE, HOSTILE])
    page.locator("button.label").click()
    expect(page.locator("#panel .said").last).to_have_text(HOSTILE)
    assert (page.title(), page.locator("img").count()) == (f"{HOSTILE} · trace", 0)


def test_a_cut_off_export_says_so_on_the_page(show):
    saved = SAVED_SESSION.read_text()
    expect(show(saved[: len(saved) // 2]).locator("#alert")).to_contain_text("The export is cut off")


def test_the_last_of_a_thousand_threads_is_drawn_when_it_comes_into_view(show):
    session = Recording()
    session.turn(0, 10)
    for number in range(1000):
        session.call(1, 9, session.child(1, 9), result=f"result {number}")
    page = show(session.text)
    last = page.locator(".row.lane").last

    expect(last.locator(".span")).to_have_count(0)
    last.scroll_into_view_if_needed()
    last.locator(".span.tool").click()
    expect(page.locator("#panel")).to_contain_text("result 999")
