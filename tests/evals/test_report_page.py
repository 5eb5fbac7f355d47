"""report.html, in a real browser."""

import json
import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect

from ant_cli.evals.folder import ResultsFolder
from ant_cli.evals.results import Attempts, CaseResult, Results, RunResult, Verdict
from ant_cli.views.evals.page import report_page
from tests.support.browser import chromium

MARKUP = "</script><img src=x onerror=alert(1)>"
NAME = "<b>a&run=2#%+"
SORRY = "Sorry, I could not do that."


@contextmanager
def opened(file):
    """Whatever the test does, the page must raise nothing and load nothing."""
    happened = []
    with chromium() as browser:
        page = browser.new_page()
        page.on("pageerror", lambda error: happened.append(error))
        page.on("console", lambda message: happened.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or happened.append(request.url))
        page.goto(file.as_uri())
        yield page
    assert happened == []


def test_two_clicks_show_what_broke_and_why_at_any_width(evals):
    evals.project.agent("clerk", "Be kind. [emulate: solo]")
    evals.project.apply()
    evals.project.replace("agents/clerk.md", "Be kind.", "Be brief.")
    turns = [
        {"message": f"Hello. [emulate: say={MARKUP}]"},
        {"message": "Cancel it. [emulate: flaky=1 unless=kind]", "checks": [{"answer": {"lacks": "Sorry"}}]},
    ]
    evals.case(NAME, "", agent="clerk", turns=turns)
    evals.case("steady")
    evals.run("--against=deployed", "--out=r", code=8)

    with opened(evals.project.root / "r/report.html") as page:
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            expect(page.locator("#report h1")).to_have_text("1 case is worse than what is deployed")
            expect(page.locator(".case .title bdi")).to_have_text([NAME, "steady"])
            assert page.evaluate("document.documentElement.scrollWidth") == width

            page.get_by_role("link", name=NAME).click()
            first, second = page.locator(".turn").all()
            expect(first.locator("h2")).to_have_text("Turn 1 same answer")
            expect(first.locator(".answer")).to_have_text([MARKUP, MARKUP])
            expect(second.locator(".asked")).to_contain_text("Cancel it.")
            expect(second.locator(".answer")).to_contain_text(["This turn was scripted", SORRY])
            before, after = (answer.bounding_box() for answer in second.locator(".answer").all())
            assert before["x"] + before["width"] < after["x"]
            assert before["y"] == after["y"]
            expect(page.locator("#run del")).to_have_text("kind")
            assert page.evaluate("document.documentElement.scrollWidth") == width

            second.locator("li.red a").click()
            expect(page.locator("#panel .chosen .said")).to_have_text(SORRY)
            expect(page.locator("#panel .chosen")).to_be_in_viewport()
            assert page.locator("img").count() == 0
            page.locator("#close").click()
            expect(second.locator("li.red")).to_be_in_viewport()

            page.get_by_role("link", name="Deployed, run 3: passed").click()
            expect(page.locator("nav h2")).to_have_text(
                ["Deployed, run 3 passed", "Working tree, run 1 failed"]
            )
            expect(page.locator("#title")).to_have_text("Trace of deployed, run 3")
            page.locator(".back").click()


def test_a_link_to_a_call_outlives_a_regrade_and_the_filter_reads_whole_texts(evals):
    def long(word):
        return f"{'x ' * 12_000}{word}{' y' * 12_000}"

    def lookups(most):
        tools = {"lookup": {"result": "shipped"}}
        evals.case("b", "Go.", {"tool": {"name": "lookup", "max": most}}, agent="clerk", tools=tools)

    evals.case("a", f"{long('Quince')} [emulate: say=fine]")
    evals.case("c", "Go. [emulate: say=placeholder]")
    lookups(0)
    evals.run("--out=r", code=8)
    root = evals.project.root
    shutil.copy(root / "r/report.html", root / "before.html")
    export = root / "r/runs/c/1/export.jsonl"
    export.write_text(export.read_text().replace('"placeholder"', json.dumps(long("(Damson)"))))
    # The emulator's answer repeats the result, and the filter would find it there first.
    export = root / "r/runs/b/1/export.jsonl"
    export.write_text(export.read_text().replace("returned: shipped", "returned."))
    lookups(9)
    evals.run("--regrade=r")

    with opened(root / "before.html") as page:
        expect(page.locator(".case .title bdi")).to_have_text(["b", "a", "c"])
        page.locator(".case li.red a").click()
        expect(page.locator("#panel-title")).to_have_text("lookup")
        address = page.url.replace("before.html", "r/report.html")

        page.goto(address)
        expect(page.locator("#run h1")).to_have_text("b passed")
        expect(page.locator("#panel pre").last).to_have_text("shipped")
        expect(page.locator(".tool-link")).to_have_text("lookup")

        page.goto(address.replace("case=b", "case=gone"))
        expect(page.locator("#lost")).to_be_visible()
        expect(page.locator(".case .title bdi")).to_have_text(["a", "b", "c"])
        for query, name in (("quince", "a"), ("(damson", "c"), ("tool lookup", "b")):
            page.locator("#report input").fill(query)
            expect(page.locator(".case:visible .title bdi")).to_have_text([name])
            expect(page.locator(".match mark")).to_have_text(re.compile(re.escape(query), re.IGNORECASE))
        for query in ("order: ", "shipped"):
            page.locator("#report input").fill(query)
            expect(page.locator(".match a")).to_have_text("Run 1, lookup")
        page.locator(".match a").click()
        expect(page.locator("#panel pre").last).to_have_text("shipped")


def test_the_top_compares_cost_and_time_in_the_cases_that_both_sides_ran(tmp_path):
    def runs(*figures, verdict=Verdict.PASS):
        return [RunResult(verdict, [], cost_cents=cents, seconds=seconds) for cents, seconds in figures]

    def side(made, extra=()):
        return Attempts(made, 1, extra)

    cut_short = runs((1, 0.1), verdict=Verdict.NONE)
    cases = [
        CaseResult("a", side(runs((10, 2), (14, 4)) + cut_short, runs((90, 90))), side(runs((8, 6)))),
        CaseResult("b", side(runs((18, 3))), side(runs((12, 2)))),
        CaseResult("new", side(runs((500, 60)))),
    ]
    file = tmp_path / "report.html"
    file.write_text(report_page(Results(cases, 0, "working tree", "deployed"), [], ResultsFolder(tmp_path)))

    with opened(file) as page:
        cards = [" ".join(card.split()) for card in page.locator(".per-run").all_inner_texts()]
        page.get_by_role("link", name="new").click()
        expect(page.locator(".answer")).to_have_text("No answer")

    assert cards == [
        "Cost per run $0.150+50% Deployed: $0.100, in the 2 cases that both ran",
        "Time per run 3.0s-25% Deployed: 4.0s, in the 2 cases that both ran",
    ]


def test_a_long_grid_is_drawn_in_parts_and_filtered_whole(tmp_path):
    runs = (RunResult(Verdict.PASS, [], answers=[f"Answer {number}."]) for number in range(130))
    cases = [CaseResult(f"row-{number}", Attempts([run], 1)) for number, run in enumerate(runs)]
    file = tmp_path / "report.html"
    file.write_text(report_page(Results(cases, 0, "working tree"), [], ResultsFolder(tmp_path)))

    with opened(file) as page:
        names = page.locator(".case .title bdi")
        expect(names).to_have_count(100)
        page.locator("#report input").fill("answer 129")
        expect(names).to_have_text(["row-129"])
        page.locator("#report input").clear()
        page.get_by_role("button", name="Show more (30)").click()
        expect(names).to_have_count(130)
