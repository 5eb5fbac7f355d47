"""From the runs' verdicts to a case's shift and outcome, on values alone."""

from dataclasses import replace

import pytest

from ant_cli.evals.gate import Decision, Sample, Shift, decide, overall
from ant_cli.evals.results import (
    Attempts,
    CaseResult,
    CheckResult,
    Results,
    RunResult,
    Verdict,
    compared,
    run_verdict,
)


def runs(marks):
    return [RunResult({"+": Verdict.PASS, "-": Verdict.FAIL, "?": Verdict.NONE}[mark], []) for mark in marks]


def case(ours, baseline="", extra="", baseline_extra="", **fields):
    sides = ((ours, extra), (baseline, baseline_extra))
    attempts = (Attempts(runs(first), len(first), runs(more)) if first else None for first, more in sides)
    return CaseResult("a", *attempts, **fields)


def sample(*sides):
    return Sample(*([{"+": True, "-": False, "?": None}[mark] for mark in marks] for marks in sides))


@pytest.mark.parametrize(
    ("sides", "shift", "outcome"),
    [
        (("+++",), "new", "pass"),
        (("++-",), "new", "fail"),
        (("++?",), "new", "none"),
        (("+++", "+++"), "same", "pass"),
        (("+++", "---"), "better", "pass"),
        (("+++", "???"), "unknown", "none"),
        (("+++", "++?"), "unknown", "none"),
        (("++?", "+++"), "unknown", "none"),
        (("---", "---"), "same", "pass"),
        (("+--", "+--"), "same", "pass"),
        (("+--", "+-?"), "unknown", "none"),
        (("+-?", "+--"), "same", "pass"),
        (("++-?", "++--"), "same", "pass"),
        (("+-??", "++--"), "unknown", "none"),
        (("+-?", "++-", "++++", "++++"), "same", "pass"),
        (("+" * 11 + "-", "-" * 12), "same", "pass"),
        (("-" * 10, "+" * 10 + "?"), "worse", "fail"),
        (("---", "+++", "-" * 10, "+" * 10), "worse", "fail"),
    ],
)
def test_a_case_passes_only_if_no_run_without_a_verdict_could_hide_a_drop(sides, shift, outcome):
    [it] = compared([case(*sides)], paired=True)
    assert (it.shift, it.outcome) == (shift, outcome)


def test_a_strict_case_fails_for_any_run_of_ours_that_failed():
    def judged(*sides):
        [it] = compared([case(*sides, strict=True)], paired=True)
        return it.outcome, it.extra_runs_wanted

    assert judged("+++", "---") == ("pass", 0)
    assert judged("++?", "+++") == ("none", 0)
    assert judged("++-", "+++") == judged("+++", "+++", "-") == ("fail", 0)


def test_a_suspect_asks_for_extra_runs_and_every_run_is_kept():
    [it] = compared([case("++-", "++", "+", "-")], paired=True)
    assert (it.extra_runs_wanted, len(it.attempts.all_runs), len(it.all_runs)) == (4, 4, 7)


def test_only_a_pass_with_every_check_skipped_is_called_skipped():
    checked, skipped = CheckResult("a", True, ""), CheckResult("b", None, "", skipped=True)

    def is_skipped(verdict, *checks):
        return CaseResult("a", Attempts([RunResult(verdict, checks)], 1)).is_skipped

    assert is_skipped(Verdict.PASS, skipped)
    assert not is_skipped(Verdict.PASS, skipped, checked)
    assert not is_skipped(Verdict.NONE, skipped)


def test_a_comparison_counts_the_cases_that_both_sides_have():
    sides = [("+",), ("+", "-"), *[("-" * 12, "+" * 12)] * 2, *[("+", "+")] * 3]
    results = Results(compared([case(*it) for it in sides], paired=True), 0, against="deployed")

    counts = results.comparison.as_json()

    assert counts == {"better": 1, "worse": 2, "same": 3, "conclusion": "worse", "p_value": counts["p_value"]}
    assert (results.tally.passed, results.as_json()["summary"]["baseline_cases"]["passed"]) == (5, 5)
    assert (
        replace(results, cases=results.cases[:2]).comparison.as_json()["conclusion"]
        == "too few cases to tell"
    )
    assert replace(results, against=None).comparison is None


def test_a_pass_rate_is_of_the_runs_that_have_a_verdict():
    figures = case("+++-??").attempts.tally.as_json()
    assert (figures["pass_rate"], figures["interval"]) == (0.75, pytest.approx([0.30, 0.95], abs=0.01))


def test_an_edited_agent_is_untested_if_no_run_reached_it():
    reaching = CaseResult("a", Attempts([RunResult(Verdict.PASS, [], agent_files=["lead"])], 1))
    assert Results([reaching], 0, edited_agents=["lead", "clerk"]).untested_agents == ["clerk"]


def test_a_run_s_verdict_and_its_faults_leave_out_what_was_skipped():
    good, bad, unsure = (CheckResult("a", passed, "") for passed in (True, False, None))
    skipped = replace(unsure, skipped=True)

    for checks, verdict, faults in [
        ([good, skipped], Verdict.PASS, []),
        ([good, unsure, skipped], Verdict.NONE, [unsure]),
        ([good, bad, unsure], Verdict.FAIL, [bad]),
    ]:
        assert (run_verdict(checks), RunResult(verdict, checks).faults) == (verdict, faults)


@pytest.mark.parametrize(
    ("sides", "paired", "decision"),
    [
        (("+++", "+++"), True, Decision(Shift.SAME)),
        (("+", "-"), True, Decision(Shift.BETTER)),
        (("+" * 11 + "-", "-" * 12), True, Decision(Shift.BETTER)),
        (("+++", "+--"), True, Decision(Shift.SAME)),
        # Our extra runs are no evidence until the baseline has had as many.
        (("---", "+++", "++++", "+++"), True, Decision(Shift.UNKNOWN, 4)),
        (("---", "+++", "+++", "++++"), True, Decision(Shift.UNKNOWN, 4)),
        # A drop of a quarter is not even, so it is looked into while what is left could convict.
        (("---", "+++", "+++-", "++++"), True, Decision(Shift.UNKNOWN, 7)),
        (("---", "+++", "++++++-", "+" * 7), True, Decision(Shift.SAME)),
        (("---", "+++", "+++---+", "+" * 7), True, Decision(Shift.UNKNOWN, 10)),
        (("---", "+++", "+++---++++", "+" * 10), True, Decision(Shift.SAME)),
        (("---", "+++", "----", "----"), True, Decision(Shift.SAME)),
        (("---", "+++", "+???", "++++"), True, Decision(Shift.UNKNOWN)),
        (("---", "+++", "----", "-???"), True, Decision(Shift.UNKNOWN)),
        (("---", "+++", "----"), False, Decision(Shift.UNKNOWN, 10)),
        (("---", "+++", "????"), False, Decision(Shift.UNKNOWN)),
        (("---", "+++", "++++"), False, Decision(Shift.SAME)),
        (("---", "+++", "-" * 20), False, Decision(Shift.WORSE)),
        # One recorded run can prove nothing, so only a collapse is looked into further.
        (("-", "+", "+--?"), False, Decision(Shift.SAME)),
        (("-", "+", "+---"), False, Decision(Shift.UNKNOWN, 10)),
    ],
)
def test_what_the_gate_makes_of_one_case(sides, paired, decision):
    assert decide([sample(*sides)], paired=paired) == [decision]


def test_the_more_cases_are_tested_the_more_evidence_each_needs():
    def first(samples, *, paired=True):
        return decide(samples, paired=paired)[0].shift

    steady, suspect = sample("+", "+"), sample("-", "+")
    # By chance, these happen 1 time in 252, 1 in 61 and 1 in 2,024.
    plain, retested = sample("-" * 5, "+" * 5), sample("-", "+", "-----+++++", "+" * 10)
    recorded = sample("-", "+++", "-" * 20)

    assert (first([plain]), first([plain, steady])) == ("worse", "unknown")
    assert (first([retested, steady]), first([retested, suspect])) == ("worse", "same")
    assert first([recorded, *[steady] * 39], paired=False) == "worse"
    assert first([recorded, *[steady] * 40], paired=False) == "unknown"


@pytest.mark.parametrize(
    ("sides", "cases", "shift", "p_value"),
    [
        (("-", "+"), 6, Shift.WORSE, 2 / 64),
        (("+", "-"), 6, Shift.BETTER, 2 / 64),
        (("-", "+"), 5, Shift.SAME, 2 / 32),
        (("+", "+"), 6, Shift.SAME, 1),
    ],
)
def test_the_cases_together_get_a_two_sided_test(sides, cases, shift, p_value):
    assert overall([sample(*sides)] * cases) == (shift, pytest.approx(p_value))
