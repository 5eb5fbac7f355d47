"""An eval's results in words, which all of its reports share. Whoever shows them makes them safe."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from ant_cli.evals.folder import DEPLOYED
from ant_cli.evals.gate import Shift
from ant_cli.evals.results import (
    CAPPED,
    STOPPED,
    Attempts,
    CaseResult,
    JudgeUsage,
    Results,
    RunResult,
    Tally,
    Verdict,
)
from ant_cli.project.names import join_names
from ant_cli.quantities import count, money
from ant_cli.views.text import duration

MARKS = {Verdict.PASS: ("✓", "green"), Verdict.FAIL: ("✗", "red"), Verdict.NONE: ("?", "yellow")}
EXCUSED = ("-", "yellow")
_VERDICTS = {Verdict.PASS: "passed", Verdict.FAIL: "failed", Verdict.NONE: "no verdict"}
_SHIFT_TONES = {Shift.WORSE: "red", Shift.BETTER: "green"}
FIGURES = ("cost", "time", "calls")
_UNKNOWN = "-"
_MOST_CASES_NOTED = 5
_URGENCY = (Verdict.FAIL, Verdict.NONE, Verdict.PASS)


class Fault(NamedTuple):
    """A check that went wrong in some of a case's runs, and why it did in the first of them."""

    verdict: Verdict
    heading: str
    why: str


def failures_first(results: Results) -> list[CaseResult]:
    def urgency(case: CaseResult) -> tuple[int, bool, int, bool, bool]:
        is_steady = all(run.verdict is Verdict.PASS for run in case.attempts.runs)
        return (
            _URGENCY.index(case.outcome),
            case.shift is not Shift.WORSE,
            _URGENCY.index(case.verdict),
            case.shift is Shift.SAME,
            is_steady,
        )

    return sorted(results.cases, key=urgency)


def baseline_name(results: Results) -> str:
    return DEPLOYED if results.against == DEPLOYED else "baseline"


def headline(results: Results) -> str:
    tally, outcomes = results.tally, Counter(case.outcome for case in results.cases)
    skipped = f"; {tally.skipped:,} skipped" if tally.skipped else ""
    if results.verdict is Verdict.NONE:
        unknown = outcomes[Verdict.NONE]
        said = f"{count(unknown, 'case')} {'has' if unknown == 1 else 'have'} no verdict"
        return said + (f"; {tally.failed:,} failed" if tally.failed else "")
    if any(case.baseline for case in results.cases):
        return _compared_headline(results, skipped)
    if results.against and results.cases:
        return f"No case has a baseline; {tally.passed:,} passed and {tally.failed:,} failed{skipped}"
    if results.pass_rate and tally.passed < tally.unskipped:
        said = f"{tally.passed:,} of {count(tally.unskipped, 'case')} passed"
        said += f", and {results.pass_rate * 100:g}% must{skipped}"
        strict = sum(case.breaks_strict for case in results.cases)
        return f"{count(strict, 'strict case')} failed; {said}" if strict else said
    if failed := outcomes[Verdict.FAIL]:
        return f"{failed:,} of {count(tally.unskipped, 'case')} failed{skipped}"
    if skipped:
        return f"{count(tally.passed, 'case')} passed{skipped}"
    few = {0: "No case was run", 1: "The case passed", 2: "Both cases passed"}
    return few.get(tally.passed, f"All {tally.passed:,} cases passed")


def _compared_headline(results: Results, skipped: str) -> str:
    other = "what is deployed" if results.against == DEPLOYED else "the baseline"
    failing = [case for case in results.cases if case.outcome is Verdict.FAIL]
    worse, new = (sum(case.shift is shift for case in failing) for shift in (Shift.WORSE, Shift.NEW))
    strict = len(failing) - worse - new
    reasons = (
        worse and f"{count(worse, 'case')} {'is' if worse == 1 else 'are'} worse than {other}",
        results.is_worse_overall and not worse and f"Taken together, the cases are worse than {other}",
        strict and f"{count(strict, 'strict case')} failed",
        new and f"{count(new, 'new case')} failed",
    )
    still = sum(map(still_fails, results.cases))
    already = f"; {still:,} failed on both sides" if still else ""
    found = "is worse than" if results.tally.unskipped else "was compared with"
    no_worse = f"No case {found} {other}{already}{skipped}"
    return "; ".join(str(reason) for reason in reasons if reason) or no_worse


def still_fails(case: CaseResult) -> bool:
    before = case.baseline and case.baseline.verdict
    return case.outcome is Verdict.PASS and case.verdict is before is Verdict.FAIL


def sides(results: Results) -> list[tuple[str, Tally]]:
    """The name and the cases of ours, and of the baseline if there is one."""
    baseline = [(baseline_name(results), results.baseline_tally)] if results.against else []
    return [(results.subject, results.tally), *baseline]


def pass_rate(tally: Tally) -> str:
    undecided = f"; {tally.no_verdict:,} with no verdict, not counted" if tally.no_verdict else ""
    if not tally.decided:
        return "no case has a verdict"
    rate = percent(tally.passed / tally.decided)
    return f"{tally.passed:,} of {count(tally.decided, 'case')} passed, {rate}{undecided}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def comparison(results: Results) -> str:
    if not (compared := results.comparison):
        return ""
    moves = f"{compared.worse:,} worse, {compared.better:,} better, {compared.same:,} the same"
    shift = compared.overall.shift
    return f"{moves}; all together, {'no clear change' if shift is Shift.SAME else shift}"


def summary(results: Results) -> Iterator[tuple[str, str]]:
    for side, tally in sides(results):
        yield side.capitalize(), pass_rate(tally)
    yield from totals(results)


def totals(results: Results) -> Iterator[tuple[str, str]]:
    if results.against:
        yield "Overall", comparison(results)
    if len(results.runs) > len(results.cases):
        runs = Tally.of(results.runs)
        counts = {
            "passed": runs.passed,
            "failed": runs.failed,
            "with no verdict": runs.no_verdict,
            "skipped": runs.skipped,
        }
        yield "Runs", ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    yield "Cost", money(results.cost_cents) + ", on both sides" * (results.against == DEPLOYED)
    if judge := results.judge:
        yield "Judge", "; ".join(_judge_usage(judge))


def _judge_usage(judge: JudgeUsage) -> Iterator[str]:
    if judge.requests:
        tokens = f"{judge.input_tokens:,} tokens in and {judge.output_tokens:,} out"
        yield f"{count(judge.requests, 'request')} to {judge.model}, {tokens}, {money(judge.cost_cents)} more"
    if judge.reused:
        yield count(judge.reused, "stored ruling")


def notes(results: Results) -> Iterator[str]:
    """What limits the verdicts."""
    if results.local:
        yield "The emulator shows that the cases work, and never that an agent is any good."
    if skipped := sum(check.skipped for run in results.runs for check in run.checks):
        yield f"{count(skipped, 'judge check')} skipped, since no model ran."
    if stale := join_names(case.name for case in results.cases if case.stale):
        yield f"Edited, but not graded again, so their runs' verdicts are of the earlier checks: {stale}."
    if results.untested_agents:
        yield f"Edited but untested, since no run reached them: {', '.join(results.untested_agents)}."
    if results.missing_cases:
        yield f"In the baseline, but not in this eval: {join_names(results.missing_cases)}."
    unsettled = [case for case in results.cases if case.baseline and case.decision.shift is Shift.UNKNOWN]
    if names := join_names(case.name for case in unsettled if case.extra_runs_wanted):
        yield f"Lost passes, and not yet looked into in full: {names}. --resume makes the extra runs."
    ended = (case for case in unsettled if not case.decision.extra_runs)
    if names := join_names(case.name for case in ended):
        yield f"Lost passes, but too few runs have a verdict, here or in the baseline, to tell why: {names}."
    yield from _notes_on_runs(results)


def _notes_on_runs(results: Results) -> Iterator[str]:
    checks = {case.name: [check for run in case.all_runs for check in run.checks] for case in results.cases}
    for reason in (CAPPED, STOPPED):
        if runs := sum(
            check.why.startswith(reason) for its_checks in checks.values() for check in its_checks
        ):
            yield f"{count(runs, 'run')} {reason}."
    for case in results.cases:
        if caveat := next((check.caveat for check in checks[case.name] if check.caveat), None):
            yield f"In {case.name}, {caveat}."
    unmatched = {
        case.name: calls
        for case in failures_first(results)
        if (calls := dict.fromkeys(call for run in case.all_runs for call in run.unmatched_calls))
    }
    names = list(unmatched)
    for name in names[:_MOST_CASES_NOTED]:
        calls_named = join_names(unmatched[name])
        yield f"In {name}, no entry under `tools` fits these calls, so they got an error: {calls_named}."
    if others := join_names(names[_MOST_CASES_NOTED:]):
        yield f"Calls that no entry fits were also made in {others}."


def status(case: CaseResult, results: Results) -> tuple[str, str]:
    """A word for the case, and its colour."""
    word, tone = _VERDICTS[case.verdict], MARKS[case.outcome][1]
    if case.shift in _SHIFT_TONES:
        return case.shift, _SHIFT_TONES[case.shift]
    if case.breaks_strict:
        return "failed, strict", tone
    if case.stale and case.outcome is Verdict.NONE:
        return "not graded again", tone
    if case.is_tolerated:
        return f"{word}, within --pass-rate", "yellow"
    if case.shift is Shift.UNKNOWN and case.verdict is not Verdict.NONE:
        return "unsettled" if case.sample.first.drop > 0 else "not compared", tone
    if case.is_skipped:
        return "skipped", "yellow"
    if case.shift is Shift.SAME and case.verdict is Verdict.FAIL:
        return ("still fails", "yellow") if still_fails(case) else ("not worse", tone)
    return f"{word}, new" if results.against and case.shift is Shift.NEW else word, tone


def verdict_word(run: RunResult) -> str:
    return "skipped" if run.is_skipped else _VERDICTS[run.verdict]


def mark(case: CaseResult) -> tuple[str, str]:
    """Only a case that fails the eval gets a cross."""
    return EXCUSED if is_excused(case) else MARKS[case.outcome]


def is_excused(case: CaseResult) -> bool:
    """It did not pass its checks, and does not count against the eval."""
    return case.outcome is Verdict.PASS and (still_fails(case) or case.is_skipped or case.is_tolerated)


def passes(attempts: Attempts) -> str:
    if attempts.is_skipped:
        return _UNKNOWN
    tally = attempts.tally
    undecided = f" +{tally.no_verdict}?" if tally.no_verdict else ""
    return f"{tally.passed}/{tally.decided}{undecided}" if tally.decided else "?"


def passes_in_full(attempts: Attempts) -> str:
    tally, total, extra = attempts.tally, len(attempts.runs), attempts.extra_runs
    if attempts.is_skipped:
        return "nothing was checked"
    if not tally.decided:
        return "no run has a verdict"
    undecided = f", {tally.no_verdict} with no verdict" if tally.no_verdict else ""
    needs = f"; {attempts.needed} must" if attempts.needed < total else ""
    if not extra:
        return f"{tally.passed} of {count(total, 'run')} passed{undecided}{needs}"
    more = Tally.of(extra)
    lost = f", {more.no_verdict} with no verdict" if more.no_verdict else ""
    return (
        f"passed {tally.passed} of {total}{undecided}, then {more.passed} of {len(extra)} more{lost}{needs}"
    )


def mean(runs: Sequence[RunResult], measure: Callable[[RunResult], float | None]) -> float | None:
    """Of the runs that have a verdict."""
    known = [value for run in runs if run.verdict is not Verdict.NONE and (value := measure(run)) is not None]
    return fmean(known) if known else None


def figures(runs: Sequence[RunResult]) -> tuple[str, str, str]:
    """The mean cost, time and tool calls."""

    def shown(measure: Callable[[RunResult], float | None], show: Callable[[float], str]) -> str:
        return _UNKNOWN if (value := mean(runs, measure)) is None else show(value)

    return (
        shown(lambda run: run.cost_cents, money),
        shown(lambda run: run.seconds, duration),
        shown(lambda run: run.tool_calls, lambda calls: f"{calls:,.1f}".removesuffix(".0")),
    )


def compared_cells(case: CaseResult) -> list[str]:
    """The passes and the figures, each from the baseline's to its own where they differ."""
    now = passes(case.attempts), *figures(case.attempts.runs)
    before = (passes(case.baseline), *figures(case.baseline.runs)) if case.baseline else now
    return [new if old in (new, _UNKNOWN) else f"{old} → {new}" for old, new in zip(before, now, strict=True)]


def faults(case: CaseResult, results: Results) -> Iterator[Fault]:
    yield from _faults(case.attempts.all_runs, "")
    # That is why the eval as a whole has none.
    if case.baseline and case.shift is Shift.UNKNOWN:
        undecided = _faults(case.baseline.all_runs, f"{baseline_name(results)}: ")
        yield from (fault for fault in undecided if fault.verdict is Verdict.NONE)


def _faults(runs: Sequence[RunResult], prefix: str) -> Iterator[Fault]:
    # By a check's place too, since two can have one label.
    reasons: dict[tuple[Verdict, int, str], list[str]] = {}
    for run in runs:
        for place, check in enumerate(run.checks):
            # One of the `notes` stands for all that were capped or stopped.
            if check in run.faults and not check.why.startswith((CAPPED, STOPPED)):
                reasons.setdefault((run.verdict, place, check.check), []).append(check.why)
    for (verdict, _, label), whys in reasons.items():
        share = f" (in {len(whys)} of {len(runs)} runs)" if len(runs) > 1 else ""
        yield Fault(verdict, f"{prefix}{label}{share}", whys[0])
