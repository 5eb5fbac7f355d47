"""Finding things in the HTML trace, on a desktop and on a phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.recording import Recording, costing
from tests.support.wire import LEAD, text

on_both_screens = pytest.mark.parametrize("width", [1280, 390])
NAME = "checker-of-the-citations-in-every-long-contract"


def crowd():
    """The 77th of its 120 threads is the slowest, and the 9th the costliest."""
    session = Recording()
    session.turn(0, 100)
    for number in range(1, 121):
        end = 90 if number == 77 else 20
        thread = session.child(1, end, NAME, usage=costing(500 if number == 9 else 1))
        session.call(2, end, thread, given=f"cat src/File({number % 60}).py", result=f"result {number}")
    session.emit(100, "agent.message", content=text("All checked."))
    return session.text


def labels(page):
    return page.locator(".row.lane .name")


@on_both_screens
def test_search_finds_the_calls_that_mention_a_file_and_threads_can_be_ordered(show, width):
    page = show(crowd(), width)

    page.locator("#order").select_option("time")
    expect(labels(page).nth(0)).to_have_text(f"{NAME} #77")
    page.locator("#order").select_option("cost")
    expect(page.locator("button.label").first).to_have_text(f"{NAME} #9$5.00")
    page.locator("#search").fill("file(17).py")
    expect(page.locator("#found")).to_have_text("2 matches · 2 of 121 threads")
    expect(labels(page)).to_have_text([f"{NAME} #17", f"{NAME} #77"])
    page.locator("#order").select_option("time")
    page.locator("#matches .item").first.click()
    expect(page.locator("#panel")).to_contain_text("result 77")
    expect(page.locator("#panel mark")).to_have_text("File(17).py")
    page.keyboard.press("/")
    page.locator("#search").fill("all CHECKED")
    expect(page.locator("#matches .item")).to_have_text([re.compile("All checked")])
    page.locator("#search").fill("absent")
    expect(page.locator("#found")).to_have_text("Nothing matches.")


@on_both_screens
def test_the_address_opens_the_same_call_and_back_closes_the_panel(show, width):
    page = show(crowd(), width)
    panel, bare = page.locator("#panel"), page.url

    page.locator("#slowest .item").first.click()
    address = page.url
    page.get_by_role("button", name=f"Show in {NAME}").click()
    page.go_back()
    expect(panel).to_be_hidden()
    assert page.url == bare

    page.goto("about:blank")
    page.goto(address)
    expect(panel).to_contain_text("result 77")
    page.locator("#close").click()
    expect(page.locator(".span.chosen")).to_be_in_viewport()


@on_both_screens
def test_a_click_on_a_zoomed_timeline_keeps_its_time_and_marks_the_bar_and_its_row(show, width):
    session = Recording()
    session.turn(0, 100)
    for second in range(100):
        session.call(second, second + (0.9 if second == 50 else 0.8), given=f"step {second}")
    page = show(session.text, width)
    seconds_in_view = """() => {
        const [scroller, track] = ["#scroller", ".ruler .track"].map((it) => document.querySelector(it));
        const inView = scroller.clientWidth - (scroller.scrollWidth - track.offsetWidth);
        return [scroller.scrollLeft, scroller.scrollLeft + inView].map((x) => (100 * x) / track.offsetWidth);
    }"""

    page.locator("#zoom").fill("4")
    before = page.evaluate(seconds_in_view)
    page.locator(".span.tool[title*='0.9s']").click()

    expect(page.locator("#panel")).to_contain_text("step 50")
    assert before == pytest.approx([46.9, 53.1], abs=0.1) == page.evaluate(seconds_in_view)
    expect(page.locator("#slowest .chosen")).to_contain_text("step 50")
    page.get_by_role("button", name="No. 1 in Slowest calls").click()
    expect(page.locator("#slowest .chosen")).to_be_focused()
    assert page.evaluate(seconds_in_view) == pytest.approx(before, abs=0.1)

    page.locator("#slowest .item").nth(1).click()
    page.get_by_role("button", name="Show in the timeline").click()
    expect(page.locator(".span.chosen")).to_be_in_viewport()
    assert page.evaluate(seconds_in_view) != pytest.approx(before, abs=1)


@on_both_screens
def test_the_answer_and_an_error_s_message_are_at_the_top(show, width):
    session = Recording()
    session.turn(0, 10, "retries_exhausted")
    worker = session.child(1, 5)
    session.emit(1, "span.model_request_start", worker)
    session.emit(4, "span.model_request_end", worker, is_error=True)
    session.emit(5, "session.error", worker, error={"type": "overloaded", "message": "Too busy."})
    session.emit(8, "agent.message", content=text("Half is done."))
    session.emit(9, "session.error", error={"type": "billing_error", "message": "No credit."})
    page = show(session.text, width)

    for part, said in (("#alert", "No credit."), ("#answer", "Half is done."), ("#errors", "Too busy.")):
        expect(page.locator(part).get_by_text(said)).to_be_in_viewport()
    for opener in (".child .span.model", ".child .span.error", ".child button.label"):
        page.locator(opener).click()
        expect(page.locator("#panel-body > *").first).to_have_text("Too busy. (overloaded)")
        page.go_back()


def test_a_long_text_keeps_both_ends(show):
    long = "collected 900 items\n" + "test_a.py PASSED\n" * 1820 + "FAILED test_z.py"
    session = Recording()
    session.turn(0, 3)
    session.call(1, 2, given=long, result=long, is_error=True)
    session.emit(3, "agent.message", content=text(long))
    page = show(session.text)

    expect(page.locator("#errors")).to_contain_text("FAILED test_z.py")
    page.locator(".span.tool").click()
    expect(page.locator("#panel .alert")).to_contain_text("FAILED test_z.py")
    kept = page.locator("#panel pre, #answer .said").all_text_contents()
    assert [(it[:10_000], it[-10_000:]) for it in kept] == [(long[:10_000], long[-10_000:])] * 3
    assert all(f"{len(long) - 20_000:,} characters left out" in it for it in kept)


def test_events_in_one_millisecond_keep_the_order_of_their_thread_s_log(show):
    session = Recording()
    worker = session.child(0, 0)
    order = {"content": text("Begin"), "to_session_thread_id": worker}
    ask = {"name": "second", "input": {}, "evaluated_permission": "ask"}
    # Each cross-post is read before the events that precede it in the other log.
    session.emit(
        0, "agent.thread_message_received", worker, content=text("Begin"), from_session_thread_id=LEAD
    )
    session.emit(0, "agent.tool_use", session_thread_id=worker, **ask)
    session.call(0, 0, worker, name="first")
    session.emit(0, "agent.tool_use", worker, **ask)
    session.emit(0, "agent.message", content=text("Plan"))
    session.call(0, 0, name="look")
    session.emit(0, "agent.thread_message_sent", **order)
    session.emit(0, "agent.message", content=text("Final"))
    page = show(session.text)

    for label, expected in (("lead", "Plan look Begin Final"), ("worker", "sthr_1 Begin first second")):
        page.locator("button.label", has_text=label).click()
        expect(page.locator(".entry .said, .entry summary b")).to_have_text(expected.split())


def test_on_a_phone_labels_differ_costs_are_in_view_and_nothing_overflows(show):
    page = show(crowd(), 390)
    outside = """(selector) => [...document.querySelectorAll(selector)].filter((node) => {
        const { left, right, width } = node.getBoundingClientRect();
        return !width || left < 0 || right > innerWidth || node.scrollWidth > Math.ceil(width);
    }).length"""

    ends = page.locator(".row.lane .name > :last-child").all_text_contents()
    assert len(set(ends)) == 121
    assert page.evaluate(outside, "html, #scroller, #agents td, .name > :last-child") == 0
    expect(page.locator("#agents td:last-child").first).to_have_text("$6.19")
    page.locator("button.label").last.click()
    assert page.evaluate(outside, "html, #panel-body, #close") == 0


@on_both_screens
def test_focus_goes_into_the_panel_and_comes_back(show, width):
    page = show(crowd(), width)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("/", "Tab", "Tab", "Tab", "End", "ArrowUp", "ArrowRight", "Enter")
    expect(page.locator("#panel")).to_contain_text("result 119")
    expect(page.locator("#panel-body")).to_be_focused()
    press("Escape")
    expect(page.locator(".span.chosen")).to_be_focused()
    expect(page.locator(".span.chosen")).to_be_in_viewport()
    press("Tab")
    expect(page.locator("#agents tr[tabindex]").first).to_be_focused()
    press("Tab", "Enter")
    expect(labels(page)).to_have_text(["lead"])
    press("Enter")
    expect(page.locator("#panel")).to_contain_text("All checked.")


def test_a_session_that_never_ran_says_so(show):
    expect(show(Recording().text).locator("#status")).to_have_text("not started")


@pytest.mark.parametrize(
    ("reason", "outcome", "colour"),
    [
        ("requires_action", "waiting for a result", "--yellow"),
        ("end_turn", "unfinished", "--grey"),
        (None, "running", "--blue"),
    ],
)
def test_a_call_with_no_result_shows_why_and_is_not_green(show, reason, outcome, colour):
    session = Recording()
    session.emit(0, "session.status_running")
    call = session.emit(1, "agent.custom_tool_use", name="lookup", input={})
    if reason:
        blocking = [call] if reason == "requires_action" else []
        session.emit(2, "session.status_idle", stop_reason={"type": reason, "event_ids": blocking})
    page = show(session.text)
    bar = page.locator(".span.tool")

    tone, wanted = bar.evaluate(
        "(bar, name) => ['--tone', name].map((it) => getComputedStyle(bar).getPropertyValue(it))", colour
    )
    assert tone == wanted != ""
    bar.click()
    expect(page.locator("#panel")).to_contain_text(f"Outcome{outcome}")
    expect(page.locator("#waiting .item")).to_have_count(int(reason == "requires_action"))
