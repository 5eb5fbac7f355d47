"""An eval's results in words, which all of its reports share. Whoever shows them makes them safe."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from ant_cli.evals.folder import DEPLOYED
from ant_cli.evals.results import (
    CAPPED,
    STOPPED,
    Attempts,
    CaseResult,
    Results,
    RunResult,
    Shift,
    Tally,
    Verdict,
)
from ant_cli.evals.statistics import FEWEST_TO_TELL
from ant_cli.views.text import count, duration

MARKS = {Verdict.PASS: ("✓", "green"), Verdict.FAIL: ("✗", "red"), Verdict.NONE: ("?", "yellow")}
VERDICTS = {Verdict.PASS: "passed", Verdict.FAIL: "failed", Verdict.NONE: "no verdict"}
SHIFT_TONES = {Shift.WORSE: "red", Shift.BETTER: "green", Shift.NEW: "cyan"}
FIGURES = ("cost", "time", "calls")
_UNKNOWN = "-"
_URGENCY = (Verdict.FAIL, Verdict.NONE, Verdict.PASS)


class Fault(NamedTuple):
    """A check that went wrong in some of a case's runs, and why it did in the first of them."""

    verdict: Verdict
    heading: str
    why: str


def failures_first(results: Results) -> list[CaseResult]:
    def urgency(case: CaseResult) -> tuple[bool, int, bool, bool]:
        is_steady = all(run.verdict is Verdict.PASS for run in case.attempts.runs)
        return (
            case.shift is not Shift.WORSE,
            _URGENCY.index(case.verdict),
            case.shift is Shift.SAME,
            is_steady,
        )

    return sorted(results.cases, key=urgency)


def baseline_name(results: Results) -> str:
    return DEPLOYED if results.against == DEPLOYED else "baseline"


def headline(results: Results) -> str:
    tally, compared = results.tally, results.comparison
    undecided = sum(
        Verdict.NONE in (case.verdict, case.baseline and case.baseline.verdict) for case in results.cases
    )
    unknown = f"{count(undecided, 'case')} {'has' if undecided == 1 else 'have'} no verdict"
    if results.verdict is Verdict.NONE:
        return unknown + (f"; {tally.failed:,} failed" if tally.failed else "")
    if compared and not results.baseline_tally.decided:
        return f"No case has a baseline; {tally.passed:,} passed and {tally.failed:,} failed"
    if compared:
        worse = f"{count(compared.worse, 'case')} {'is' if compared.worse == 1 else 'are'}"
        other = "what is deployed" if results.against == DEPLOYED else "the baseline"
        already = f"; {tally.failed:,} failed all the same" if tally.failed and not compared.worse else ""
        return f"{worse if compared.worse else 'No case is'} worse than {other}{already}"
    if tally.failed:
        return f"{tally.failed:,} of {count(len(results.cases), 'case')} failed"
    return {1: "The case passed", 2: "Both cases passed"}.get(
        tally.passed, f"All {tally.passed:,} cases passed"
    )


def pass_rate(tally: Tally, noun: str = "case") -> str:
    undecided = f"; {tally.no_verdict:,} with no verdict, not counted" if tally.no_verdict else ""
    if not tally.decided:
        return f"no {noun} has a verdict"
    low, high = tally.interval
    rate = f"{percent(tally.passed / tally.decided)} (95% interval {percent(low)} to {percent(high)})"
    return f"{tally.passed:,} of {count(tally.decided, noun)} passed, {rate}{undecided}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def comparison(results: Results) -> str:
    if not (compared := results.comparison):
        return ""
    if not compared.worse + compared.better + compared.same:
        return "no case has a verdict on both sides"
    moves = f"{compared.worse:,} worse, {compared.better:,} better, {compared.same:,} the same"
    chance = "p < 0.001" if compared.p_value < 0.001 else f"p = {compared.p_value:.2g}"
    too_few = f"; it takes {FEWEST_TO_TELL} that move one way" * (
        compared.better + compared.worse < FEWEST_TO_TELL
    )
    return f"{compared.conclusion}: {moves} (exact sign test, {chance}{too_few})"


def summary(results: Results) -> Iterator[tuple[str, str]]:
    yield results.subject.capitalize(), pass_rate(results.tally)
    if results.against:
        yield baseline_name(results).capitalize(), pass_rate(results.baseline_tally)
        yield "Overall", comparison(results)
    runs = Tally.of(run.verdict for run in results.runs)
    counts = {"passed": runs.passed, "failed": runs.failed, "with no verdict": runs.no_verdict}
    yield "Runs", ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    yield "Cost", f"${results.cost_cents / 100:,.2f}{', on both sides' * (results.against == DEPLOYED)}"
    if judge := results.judge:
        tokens = f"{judge.input_tokens:,} tokens in and {judge.output_tokens:,} out, not in the cost"
        asked = judge.requests and f"{count(judge.requests, 'request')} to {judge.model}, {tokens}"
        yield (
            "Judge",
            "; ".join(filter(None, (asked or "", count(judge.reused, "stored ruling") * bool(judge.reused)))),
        )


def notes(results: Results) -> Iterator[str]:
    """What limits the verdicts."""
    if results.local:
        yield "The emulator shows that the cases work, and never that an agent is any good."
    if skipped := sum(check.skipped for run in results.runs for check in run.checks):
        yield f"{count(skipped, 'judge check')} skipped, since no model ran."
    checks = {case.name: [check for run in case.all_runs for check in run.checks] for case in results.cases}
    for reason in (CAPPED, STOPPED):
        if runs := sum(
            check.why.startswith(reason) for its_checks in checks.values() for check in its_checks
        ):
            yield f"{count(runs, 'run')} {reason}."
    for case in results.cases:
        if caveat := next((check.caveat for check in checks[case.name] if check.caveat), None):
            yield f"In {case.name}, {caveat}."


def standing(case: CaseResult, results: Results) -> tuple[str, str]:
    """A word for the case, and its colour."""
    word, tone = VERDICTS[case.verdict], MARKS[case.verdict][1]
    if results.against and case.shift in (Shift.WORSE, Shift.BETTER):
        return case.shift, SHIFT_TONES[case.shift]
    if results.against and case.shift is Shift.NEW:
        return f"{word}, new", tone
    if case.shift is Shift.UNKNOWN and case.verdict is Verdict.PASS:
        return "not compared", "yellow"
    return "still fails" if case.shift is Shift.SAME and case.verdict is Verdict.FAIL else word, tone


def passes(attempts: Attempts) -> str:
    tally = attempts.tally
    undecided = f" +{tally.no_verdict}?" if tally.no_verdict else ""
    return f"{tally.passed}/{tally.decided}{undecided}" if tally.decided else "?"


def passes_in_full(attempts: Attempts) -> str:
    tally, total = attempts.tally, len(attempts.runs)
    if not tally.decided:
        return "no run has a verdict"
    undecided = f", {tally.no_verdict} with no verdict" if tally.no_verdict else ""
    needs = f"; {attempts.needed} must" if attempts.needed < total else ""
    return f"{tally.passed} of {count(total, 'run')} passed{undecided}{needs}"


def figures(runs: Sequence[RunResult]) -> tuple[str, str, str]:
    """Cost, time and tool calls, each the mean of the runs that have a verdict."""

    def mean(of: Callable[[RunResult], float | None], show: Callable[[float], str]) -> str:
        known = [value for run in runs if run.verdict is not Verdict.NONE and (value := of(run)) is not None]
        return show(fmean(known)) if known else _UNKNOWN

    return (
        mean(lambda run: run.cost_cents, lambda cents: f"${cents / 100:,.2f}"),
        mean(lambda run: run.seconds, duration),
        mean(lambda run: run.tool_calls, lambda calls: f"{calls:,.1f}".removesuffix(".0")),
    )


def compared_cells(case: CaseResult) -> list[str]:
    """The passes and the figures, each from the baseline's to its own where they differ."""
    now = passes(case.attempts), *figures(case.attempts.runs)
    before = (passes(case.baseline), *figures(case.baseline.runs)) if case.baseline else now
    return [new if old in (new, _UNKNOWN) else f"{old} → {new}" for old, new in zip(before, now, strict=True)]


def faults(case: CaseResult, results: Results) -> Iterator[Fault]:
    yield from _faults(case.attempts, "")
    # That is why the eval as a whole has none.
    if case.baseline and case.baseline.verdict is Verdict.NONE:
        undecided = (it for it in _faults(case.baseline, f"{baseline_name(results)}: "))
        yield from (fault for fault in undecided if fault.verdict is Verdict.NONE)


def _faults(attempts: Attempts, prefix: str) -> Iterator[Fault]:
    # By a check's place too, since two can have one label.
    reasons: dict[tuple[Verdict, int, str], list[str]] = {}
    for run in attempts.runs:
        for place, check in enumerate(run.checks):
            # One of the `notes` stands for all that were capped or stopped.
            if check in run.faults and not check.why.startswith((CAPPED, STOPPED)):
                reasons.setdefault((run.verdict, place, check.check), []).append(check.why)
    for (verdict, _, label), whys in reasons.items():
        share = f" (in {len(whys)} of {len(attempts.runs)} runs)" if len(attempts.runs) > 1 else ""
        yield Fault(verdict, f"{prefix}{label}{share}", whys[0])
