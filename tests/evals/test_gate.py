"""A comparison says "worse" only on evidence, and says 0 only when no doubt is left."""

import json
import shutil

import pytest
from junitparser import JUnitXml

from ant_cli.evals.gate import Decision, Sample, Shift, decide
from ant_cli.evals.results import Attempts, CaseResult, Results, RunResult, Verdict, compared
from ant_cli.views.evals.reports import as_junit, as_markdown
from benchmarks.gate import HARMS, identical, simulate
from tests.support.workspace import REPOSITORY

SAYS_YES = {"answer": {"contains": "yes"}}


@pytest.mark.parametrize("paired", [True, False])
def test_identical_teams_are_seldom_called_worse_and_cost_little_more(paired):
    for rates in (*identical(1), *identical(10)):
        assert simulate(rates, 200, paired=paired).worse <= 0.05
    assert simulate([(0.9, 0.9)] * 20, 200, paired=paired).extra_runs <= 0.4


def test_harm_is_found():
    never, seldom, all_fall = (simulate(rates, 200, paired=True).worse for rates in HARMS.values())
    assert never == 1
    assert seldom >= 0.95
    assert all_fall >= 0.9


def passes(marks):
    return [{"+": True, "-": False, "?": None}[mark] for mark in marks]


@pytest.mark.parametrize(
    ("runs", "paired", "decision"),
    [
        (("++-", "+++"), True, Decision(Shift.UNKNOWN, 4)),
        (("++-", "+++", "++++", "++++"), True, Decision(Shift.SAME)),
        (("++-", "+++", "????", "++++"), True, Decision(Shift.UNKNOWN)),
        (("---", "+++", "----", "????"), True, Decision(Shift.UNKNOWN)),
        (("---", "+++", "----", "++++"), True, Decision(Shift.UNKNOWN, 7)),
        (("---", "+++", "-" * 9 + "?", "+" * 10), True, Decision(Shift.WORSE)),
        (("-" * 10, "+" * 10), True, Decision(Shift.WORSE)),
        (("-", "+", "-" * 20), False, Decision(Shift.UNKNOWN)),
    ],
)
def test_a_suspect_is_settled_only_by_runs_that_have_a_verdict(runs, paired, decision):
    assert decide([Sample(*map(passes, runs))], paired=paired) == [decision]


def results_of(*cases):
    def runs(marks):
        return [RunResult({"+": Verdict.PASS, "-": Verdict.FAIL, "?": Verdict.NONE}[it], []) for it in marks]

    def case(ours, baseline, extra=""):
        sides = (
            Attempts(runs(marks), len(marks), runs(extra)) if marks else None for marks in (ours, baseline)
        )
        return CaseResult("a", *sides)

    return Results(compared([case(*it) for it in cases], paired=True), 0, "working tree", "deployed")


@pytest.mark.parametrize(
    ("cases", "verdict", "headline"),
    [
        ([("++-", "+++", "++++")], "pass", "No case is worse than what is deployed\n"),
        ([("---", "---")], "pass", "1 failed on both sides"),
        ([("+++", "+++"), ("++-", "")], "fail", "1 new case failed"),
        ([("++-", "+++", "++++")] * 8, "fail", "Taken together"),
        *(
            ([case], "none", "1 case has no verdict")
            for case in (("+++", "???"), ("---", "???"), ("???", "???"), ("-??", "-??"), ("++-", "+++"))
        ),
    ],
)
def test_every_report_agrees_with_the_verdict(cases, verdict, headline):
    results = results_of(*cases)
    [suite] = JUnitXml.fromstring(as_junit(results).encode())

    assert results.verdict == verdict
    assert (suite.failures, suite.errors) == (verdict == "fail", verdict == "none")
    assert headline in as_markdown(results)


def test_with_agents_that_pass_at_random_only_a_harmful_edit_fails(evals):
    project, cue = evals.project, "[emulate: flaky=0.2, seed=42, say={}]"
    project.agent("solo", cue.format("yes, sorry"))
    project.apply()
    evals.case("agrees", "Go.", SAYS_YES, runs=3)
    evals.case("apologises", "Go.", {"answer": {"contains": "sorry"}}, runs=3)

    project.agent("solo", "Be brief. " + cue.format("yes, sorry"))
    harmless = project.ant("eval", "--yes", "--against=deployed").out
    project.agent("solo", cue.format("yes"))
    harmful = project.ant("eval", "--yes", "--against=deployed", code=8).out

    assert harmless.lstrip().startswith("No case is worse")
    assert "passed 2 of 3, then " in harmless
    assert "1 case is worse" in harmful
    assert "✗ apologises  worse" in harmful


def break_solo(evals, **fields):
    evals.project.agent("solo", "[emulate: say=yes]")
    evals.project.apply()
    evals.project.agent("solo", "[emulate: say=no]")
    evals.case("a", "Go.", SAYS_YES, **fields)


def test_a_cap_leaves_a_suspect_unsettled_until_the_eval_is_resumed(evals):
    break_solo(evals, budget=0.5)

    assert evals.run("--against=deployed", "--max-cost=0.7", "--out=r", code=6)["a"]["shift"] == "unknown"
    assert evals.results["cost_cents"] <= 70
    evals.run("--regrade=r", code=6)
    settled = evals.run("--resume=r", "--max-cost=20", code=8)

    assert len(evals.creates) == 2 + 20
    assert evals.run("--regrade=r", code=8) == evals.run("--resume=r", code=8) == settled


def test_a_strict_case_fails_whatever_the_baseline_did_and_needs_no_extra_runs(evals):
    break_solo(evals, strict=True)
    evals.case("b", "Go.", {"answer": {"contains": "maybe"}}, strict=True)
    assert "at most $4.00" in evals.project.ant("eval", "--dry-run", "--against=deployed").out
    assert {case["outcome"] for case in evals.run("--against=deployed", code=8).values()} == {"fail"}
    assert len(evals.creates) == 4


def test_what_was_not_tested_is_named(evals):
    evals.case("a", "Go. [emulate: solo]", agent="lead")
    evals.case("gone")
    evals.run("--out=before")
    evals.project.delete("evals/gone.md")
    for name in ("solo", "clerk", "lead"):
        evals.project.replace(f"agents/{name}.md", "Work.", "Work well.")

    report = evals.project.ant("eval", "--yes", "--against=before").out

    assert "no run reached them: ./agents/clerk.md, ./agents/solo.md." in report
    assert "In the baseline, but not in this eval: gone." in report


def test_a_case_that_only_a_judge_checks_is_skipped_on_the_emulator(evals):
    evals.case("a", "Go.", {"judge": "Kind."})
    [suite] = JUnitXml.fromstring(evals.project.ant("eval", "--local", "--format=junit").out.encode())
    assert (suite.tests, suite.skipped) == (1, 1)

    evals.case("b")
    said = evals.project.ant("eval", "--local", "--runs=2").text
    for words in ("1 case passed; 1 skipped", "1 of 1 case passed", "2 passed, 2 skipped", "a  - -"):
        assert words in said
    assert said.count("2/2") == 1
    evals.case("c", "Go.", {"answer": {"contains": "never said"}})
    evals.run("--local", "--pass-rate=0.6", code=8)
    for counts in map(evals.results["summary"].get, ("cases", "runs")):
        assert [counts[it] for it in ("passed", "failed", "skipped", "pass_rate")] == [1, 1, 1, 0.5]
    evals.project.delete("evals/c.md")

    evals.project.apply("--local", ".")
    compare = ("eval", "--local", "--runs=1", "--against=deployed")
    assert "No case is worse than what is deployed; 1 skipped." in evals.project.ant(*compare).out
    said = evals.project.ant(*compare, "--case=a").out
    assert "No case was compared with what is deployed" in said
    assert "0 the same" in said


def test_results_from_the_released_version_still_open(project):
    shutil.copytree(REPOSITORY / "tests/data/eval-results-v1", project.root, dirs_exist_ok=True)
    [stored] = json.loads(project.read("results/results.json"))["cases"]

    def runs(flags, code, side=lambda case: case):
        [case] = project.ant("eval", "--local", "--format=json", *flags.split(), code=code).json()["cases"]
        return [(run["session_id"], run["verdict"]) for run in side(case)["runs"]]

    before = [(run["session_id"], run["verdict"]) for run in stored["runs"]]
    assert [verdict for _, verdict in before] == ["pass", "none"]
    assert runs("--against=results", 6, lambda case: case["baseline"]) == before
    assert runs("--regrade=results", 6) == before
    kept, made_good = runs("--resume=results --max-cost=5", 0)
    assert (kept, made_good[1]) == (before[0], "pass")


def test_a_released_case_whose_runs_are_gone_is_not_taken_for_an_edited_one(project):
    shutil.copytree(REPOSITORY / "tests/data/eval-results-v1", project.root, dirs_exist_ok=True)
    shutil.rmtree(project.root / "results/runs")
    [case] = project.ant("eval", "--local", "--format=json", "--regrade=results", code=6).json()["cases"]
    assert (case["runs"][0]["verdict"], case["stale"]) == ("pass", False)


def test_the_command_that_carries_on_a_folder_in_the_way_works_as_printed(project):
    shutil.copytree(REPOSITORY / "tests/data/eval-results-v1", project.root, dirs_exist_ok=True)
    command = project.ant("eval", "--local", "--out=results", code=1).err.split("`")[1]
    project.ant(*command.split()[1:], "--max-cost=5")
