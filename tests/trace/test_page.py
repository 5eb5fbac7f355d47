"""The HTML trace, in headless Chromium."""

import io
import re
from pathlib import Path

from playwright.sync_api import expect

from ant_cli.sessions.trace.export import ExportFile
from ant_cli.views.trace.page import render_page
from ant_cli.views.trace.page_data import export_page_data
from tests.support.recording import Recording
from tests.support.wire import text
from tests.support.workspace import SAVED_SESSION

HOSTILE = "</script></title><img src=x onerror=\"document.title='owned'\"><!--$data"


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
    expect(panel.locator(".badge")).to_have_text("finished")
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    for wait in ("#waits .item", ".waited .band"):
        page.locator(wait, has_text="worker").click()
        expect(panel).to_contain_text("All green.")
        page.keyboard.press("Escape")


def test_the_page_has_the_terminal_s_figures_and_is_small(show, project):
    page = show(SAVED_SESSION.read_text())
    shown = " ".join(project.ant("sessions", "trace", "s.jsonl").out.split())

    rows = [" ".join(row.split()) for row in page.locator("#agents tr").all_inner_texts()[1:]]
    assert len(rows) > 3
    assert all(row in shown for row in rows)
    expect(page.locator(".row.lane")).to_have_count(6)
    expect(page.locator(".row.phase").first).to_contain_text("Investigate")
    assert (project.root / "trace.html").stat().st_size < 64_000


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


def test_text_stays_text_in_the_address_the_search_and_the_summary(show):
    session = Recording(HOSTILE)
    session.turn(0, 4)
    odd_id = 'a&thread=b#c %41"<img>'
    session.emit(1, "agent.tool_use", id=odd_id, name=HOSTILE, input={HOSTILE: HOSTILE})
    session.emit(2, "agent.tool_result", tool_use_id=odd_id, content=text(HOSTILE), is_error=True)
    session.emit(3, "session.error", error={"message": HOSTILE})
    session.emit(3, "agent.message", content=text(HOSTILE))
    page = show(session.text)

    page.locator("#agents tr[tabindex]").click()
    page.locator("#search").fill(HOSTILE)
    expect(page.locator("#matches mark").first).to_have_text(HOSTILE)
    page.locator("#matches .item").first.click()
    page.reload()

    expect(page.locator("#panel pre")).to_have_text([HOSTILE, HOSTILE])
    expect(page.locator("#search")).to_have_value(HOSTILE)
    expect(page.locator("#answer .said")).to_have_text(HOSTILE)
    assert not re.search(r'[<>" ]', page.url)
    assert page.locator("img").count() == 0


def test_an_address_that_names_nothing_opens_the_bare_page(show):
    page = show(SAVED_SESSION.read_text(), address="#call=__proto__&thread=%E0%A4%A&order=constructor&at")

    expect(page.locator("#panel")).to_be_hidden()
    expect(page.locator(".row.lane")).to_have_count(6)
    expect(page.locator("#order")).to_have_value("")


def test_one_page_holds_many_traces_and_one_script(show):
    def data(number):
        session = Recording(f"agent-{number}")
        session.turn(0, 2)
        session.call(0, 2, result=f"result {number}")
        return export_page_data(ExportFile(io.StringIO(session.text), Path("run.jsonl")))

    script = """
        let shown, remove;
        function follow() {
          const run = readAddress().get("run");
          if (run === shown) return;
          remove?.();
          [shown, remove] = [run, run && showTrace(document.querySelector("main"), readData(run))];
        }
        addEventListener("popstate", follow);
        follow();
    """
    links = '<a href="#run=7">seven</a> <a href="#run=99">last</a><main></main>'
    html = render_page("Runs", links, {str(number): data(number) for number in range(100)}, script)
    page = show(html=html)

    for link, number in (("seven", 7), ("last", 99)):
        page.get_by_role("link", name=link).click()
        page.locator(".span.tool").click()
        page.reload()
        expect(page.locator("#panel")).to_contain_text(f"result {number}")
        page.go_back()
        expect(page.locator("#panel")).to_be_hidden()
        expect(page.locator("h1")).to_contain_text(f"agent-{number}")
        page.go_back()
        expect(page.locator("h1")).to_have_count(0)
    assert len(html) < 250_000


def test_thousands_of_calls_are_few_elements_and_each_can_be_found(show):
    session = Recording()
    session.turn(0, 3000)
    for second in range(3000):
        session.call(second, second + 0.5, given=f"step {second}.")
    page = show(session.text)

    expect(page.locator(".span.tool").first).to_have_attribute("title", re.compile(r"and \d+ more"))
    assert page.locator(".span").count() < 100
    page.locator("#search").fill("step 2345.")
    page.locator("#matches .item").click()
    expect(page.locator(".span.chosen")).to_have_attribute("title", "bash · 0.5s · done")
