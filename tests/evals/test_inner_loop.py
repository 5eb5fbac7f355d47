"""Choosing cases, allowing some to fail, and checks that give a choice."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from ant_cli.evals.gate import Decision, Shift
from ant_cli.evals.results import Attempts, CaseResult, Results, RunResult, Verdict, tolerating
from tests.evals.test_judge import ruling

PASSES, FAILS = {"answer": {"matches": "."}}, {"answer": {"contains": "never said"}}
POLITE = {"judge": "The reply is polite."}


def junit(evals, *flags, code):
    suite = ElementTree.fromstring(
        evals.project.ant("eval", "--yes", "--format=junit", *flags, code=code).out
    )[0]
    return [int(suite.get(name)) for name in ("failures", "errors", "skipped")]


def test_cases_and_rows_are_chosen_by_name(evals):
    evals.project.write("evals/rows.csv", "id\nlost\nlate\n")
    evals.case("tickets", "Go {{id}}.", rows="rows.csv")
    evals.case("late-fee")

    def chosen(*patterns):
        shown = evals.project.ant("eval", "--dry-run", "--format=json", *(f"--case={it}" for it in patterns))
        return [case["name"] for case in shown.json()["cases"]]

    assert chosen("tickets") == chosen("tickets[l*]") == ["tickets[lost]", "tickets[late]"]
    assert chosen("tickets[lost]") == chosen("lost") == ["tickets[lost]"]
    assert chosen("late*") == chosen("late", "*fee") == ["late-fee", "tickets[late]"]
    assert (
        "did you mean `late-fee`?" in evals.project.ant("eval", "--case=late", "--case=late-fe", code=1).err
    )


def test_only_what_did_not_pass_is_run_again(evals):
    evals.case("a")
    evals.case("b", "Go.", FAILS)
    evals.case("c", "Go. [emulate: failure]")
    evals.run("--out=first", "--pass-rate=0.3")
    evals.case("b")
    evals.case("c")

    assert evals.verdicts("--failed=first", "--out=second") == {"b": "pass", "c": "pass"}

    assert evals.run("--failed=second", "--out=third") == evals.run("--failed=third", "--against=first") == {}
    assert ("no case failed in third" in evals.last.err, len(evals.creates)) == (True, 5)
    assert "No case was run" in evals.project.ant("eval", "--failed=second", "--against=deployed").out
    assert "those that did are b" in evals.project.ant("eval", "--failed=first", "--case=a", code=1).err


def test_cases_that_pass_alone_but_are_worse_together_did_not_pass():
    def case(name, *verdicts):
        ours, theirs = (
            Attempts([RunResult(Verdict(it), []) for it in its], 1) for its in (verdicts, ["pass"] * 2)
        )
        return CaseResult(name, ours, theirs, decision=Decision(Shift.SAME))

    cases = [case("steady", "pass", "pass"), *(case(str(it), "pass", "fail") for it in range(8))]

    assert Results(cases, 0, against="deployed").unpassed_cases == cases[1:]
    assert Results(cases[:2], 0, against="deployed").unpassed_cases == []


def test_every_report_agrees_with_the_exit_code_of_a_pass_rate(evals):
    evals.case("a")
    evals.case("b", "Go.", FAILS)

    cases = evals.run("--pass-rate=0.5", "--out=r")

    assert (evals.results["verdict"], cases["b"]["verdict"], cases["b"]["outcome"]) == (
        "pass",
        "fail",
        "pass",
    )
    assert "<title>1 of 2 cases passed, and 50% must" in evals.project.read("r/report.html")
    assert junit(evals, "--regrade=r", code=0) == [0, 0, 1]
    assert junit(evals, "--regrade=r", "--pass-rate=0.6", code=8) == [1, 0, 0]
    for flags in (["--pass-rate=90"], ["--pass-rate=nan"], ["--pass-rate=0.9", "--against=deployed"]):
        assert "--pass-rate" in evals.project.ant("eval", "--yes", *flags, code=1).err
    assert len(evals.creates) == 2


@pytest.mark.parametrize(
    ("verdicts", "rate", "verdict"),
    [
        ("pass " * 9 + "fail", 0.9, "pass"),
        ("pass " * 7 + "fail " * 93, 0.07, "pass"),
        ("pass none", 0.5, "pass"),
        ("pass none fail", 0.6, "none"),
        ("pass none fail", 0.7, "fail"),
        ("pass fail!", 0.5, "fail"),
        ("pass none!", 0.5, "none"),
    ],
)
def test_a_pass_rate_excuses_no_strict_case_and_guesses_no_verdict(verdicts, rate, verdict):
    cases = [
        CaseResult("a", Attempts([RunResult(Verdict(it.rstrip("!")), [])], 1), strict="!" in it)
        for it in verdicts.split()
    ]
    assert Results(tolerating(cases, rate), 0).verdict == verdict


def test_a_pass_of_earlier_checks_is_no_pass_in_any_report(evals):
    evals.case("a")
    evals.run("--out=r")
    shutil.rmtree(evals.project.root / "r/runs")
    evals.case("a", "Go.", FAILS)

    case = evals.run("--regrade=r", code=6)["a"]

    assert (evals.results["verdict"], case["verdict"], case["stale"]) == ("none", "none", True)
    assert junit(evals, "--regrade=r", code=6) == [0, 1, 0]
    assert "<title>1 case has no verdict" in evals.project.read("r/report.html")
    evals.case("a")
    assert evals.verdicts("--regrade=r") == {"a": "pass"}


def test_any_passes_with_one_option_and_asks_the_judge_last(evals):
    asked = evals.judge(lambda request: ruling("polite" in request["system"]))
    unknown = {"command": ["sh", "-c", "exit 127"]}
    options = [
        [{"judge": "Unasked."}, PASSES],
        [FAILS, {"any": [POLITE]}],
        [FAILS, {"judge": "No."}],
        [FAILS, unknown],
    ]
    evals.case("a", "Go.", *({"any": it} for it in options))

    checks = evals.checks(code=8)

    assert ([it["passed"] for it in checks], len(asked)) == ([True, True, False, None], 2)
    assert checks[2]["why"].count("expected") == 2


def test_a_judge_within_any_or_a_turn_is_priced(evals):
    nested = {"any": [FAILS, {"any": [POLITE]}]}
    evals.case("plain", "Go.", POLITE)
    evals.case("nested", "", PASSES, turns=[{"message": "Go.", "checks": [nested]}])
    prices = [
        it["judge_cents"] for it in evals.project.ant("eval", "--dry-run", "--format=json").json()["cases"]
    ]
    assert prices[0] == prices[1] > 0

    evals.case("plain")
    evals.run("--case=plain", "--out=r")
    evals.case("plain", "Go.", nested)
    assert evals.project.ant("eval", "--regrade=r", "--dry-run", "--format=json").json()["max_cost_cents"] > 0


def test_the_judge_reads_the_outputs(evals):
    asked = evals.judge(lambda request: ruling(True))
    evals.case("a", "Go.", {"judge": {"criteria": "Tidy.", "sees": "files"}})
    evals.run("--out=r")
    text = evals.project.read("r/runs/a/1/outputs/turn-1.md")
    evals.project.write("r/runs/a/1/outputs/z.pdf", b"%PDF-1.7")

    [check] = evals.checks("--regrade=r")

    last = [json.loads(it["messages"][0]["content"].splitlines()[-1]) for it in asked]
    assert last == [{"file": "turn-1.md", "text": text}, {"file": "z.pdf", "text": None}]
    assert check["caveat"].endswith("not text: z.pdf")
