"""An eval's verdicts, what they add up to, and the JSON that holds them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta, convert, to_builtins

from ant_cli.evals.gate import Decision, Overall, Sample, Shift, decide, overall
from ant_cli.evals.statistics import wilson_interval
from ant_cli.values import JsonObject

FORMAT_VERSION = 1
# Why a run has no verdict, where that is the eval's doing and not the run's.
CAPPED = "not started, since what was left of --max-cost did not cover the budget"
JUDGE_FAILED = "not started, since the judge cannot be asked"
STOPPED = "not finished, since the eval was stopped"
_UNDECIDED = Decision(Shift.UNKNOWN)


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    # The platform or the judge failed, or the run was stopped. It counts as neither of the others.
    NONE = "none"


@dataclass(frozen=True)
class CheckResult:
    check: str
    # None if it was skipped, or could not tell.
    passed: bool | None
    why: str
    skipped: bool = False
    # What a reader must know even if it passed.
    caveat: str = ""
    # The only turn that it saw, counted from 1.
    turn: int | None = None
    # The call or the message that it is about, if there is one.
    event_id: str = ""


@dataclass(frozen=True)
class RunResult:
    verdict: Verdict
    checks: Sequence[CheckResult]
    session_id: str | None = None
    cost_cents: int | None = None
    seconds: float | None = None
    tool_calls: int | None = None
    cost_cents_by_agent: Mapping[str, int | None] = field(default_factory=dict)
    # Within the results folder.
    folder: str | None = None
    # The keys of the agents that had a thread.
    agent_files: Sequence[str] = ()
    # The lead's, one for each turn.
    answers: Sequence[str] = ()
    # Those that no entry of the case's `tools` fitted, each as its name and input.
    unmatched_calls: Sequence[str] = ()

    @property
    def faults(self) -> list[CheckResult]:
        """The checks that gave it its verdict, unless it passed."""
        wanted = False if self.verdict is Verdict.FAIL else None
        return [check for check in self.checks if check.passed is wanted and not check.skipped]

    @property
    def is_skipped(self) -> bool:
        """Whether it passed with nothing checked, for want of a judge."""
        return self.verdict is Verdict.PASS and {check.skipped for check in self.checks} == {True}


def run_verdict(checks: Iterable[CheckResult]) -> Verdict:
    outcomes = {check.passed for check in checks if not check.skipped}
    return Verdict.FAIL if False in outcomes else Verdict.NONE if None in outcomes else Verdict.PASS


@dataclass(frozen=True)
class Tally:
    passed: int
    failed: int
    no_verdict: int
    # Nothing of them was checked, so they are not among the passes.
    skipped: int

    @classmethod
    def of(cls, graded: Iterable["RunResult | Attempts | CaseResult"]) -> "Tally":
        counts = Counter(None if it.is_skipped else it.verdict for it in graded)
        return cls(counts[Verdict.PASS], counts[Verdict.FAIL], counts[Verdict.NONE], counts[None])

    @property
    def decided(self) -> int:
        return self.passed + self.failed

    @property
    def unskipped(self) -> int:
        return self.decided + self.no_verdict

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.passed, self.decided)

    def as_json(self) -> JsonObject:
        rate = self.passed / self.decided if self.decided else None
        return {**asdict(self), "pass_rate": rate, "interval": list(self.interval) if self.decided else None}


@dataclass(frozen=True)
class Attempts:
    """A case's runs against one version of the agents."""

    runs: Sequence[RunResult]
    # How many of them must pass.
    needed: Annotated[int, Meta(ge=1)]
    # What it took to look into a drop. They are apart from the first runs, which chose the case.
    extra_runs: Sequence[RunResult] = ()

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.runs)

    @property
    def verdict(self) -> Verdict:
        """It has one only if the runs that have none could not have changed it."""
        lacking = self.needed - self.tally.passed - self.tally.skipped
        if lacking <= 0:
            return Verdict.PASS
        return Verdict.FAIL if self.tally.no_verdict < lacking else Verdict.NONE

    @property
    def all_runs(self) -> list[RunResult]:
        return [*self.runs, *self.extra_runs]

    @property
    def is_skipped(self) -> bool:
        return all(run.is_skipped for run in self.runs)

    def as_json(self) -> JsonObject:
        return {"verdict": self.verdict, **to_builtins(self)}


@dataclass(frozen=True)
class CaseResult:
    name: str
    attempts: Attempts
    baseline: Attempts | None = None
    file: str = ""
    # Of the message and the checks, to tell whether an earlier result is of the same case.
    digest: str = ""
    strict: bool = False
    # A regrade could not reach it, so its runs' verdicts are of other checks than today's.
    stale: bool = False
    # It did not pass, and --pass-rate allows for that.
    is_tolerated: bool = False
    # The gate's, which `compared` fills in.
    decision: Decision = _UNDECIDED

    @property
    def verdict(self) -> Verdict:
        is_unearned = self.stale and self.attempts.verdict is Verdict.PASS
        return Verdict.NONE if is_unearned else self.attempts.verdict

    @property
    def all_runs(self) -> list[RunResult]:
        return self.attempts.all_runs + (self.baseline.all_runs if self.baseline else [])

    @property
    def sample(self) -> Sample:
        ours, theirs = self.attempts, self.baseline or Attempts((), 1)
        sides = (ours.runs, theirs.runs, ours.extra_runs, theirs.extra_runs)
        passed = {Verdict.PASS: True, Verdict.FAIL: False}
        return Sample(*([passed.get(run.verdict) for run in runs] for runs in sides))

    @property
    def is_skipped(self) -> bool:
        return self.verdict is Verdict.PASS and self.attempts.is_skipped

    @property
    def breaks_strict(self) -> bool:
        return self.strict and any(run.verdict is Verdict.FAIL for run in self.attempts.all_runs)

    @property
    def shift(self) -> Shift:
        if self.baseline is None:
            return Shift.NEW
        if (shift := self.decision.shift) is Shift.WORSE:
            return shift
        if Verdict.NONE in (self.verdict, self.baseline.verdict):
            return Shift.UNKNOWN
        if self.verdict is Verdict.PASS:
            return Shift.SAME if self.is_skipped else shift
        # It fails, and the runs that have no verdict may hide that it fails more than it did.
        sample = self.sample
        at_worst = Sample([it is True for it in sample.ours], [it is not False for it in sample.baseline])
        if sample.first.drop <= 0 < at_worst.first.drop:
            return Shift.UNKNOWN
        return Shift.SAME if shift is Shift.BETTER else shift

    @property
    def outcome(self) -> Verdict:
        """What it means for the exit code."""
        if self.breaks_strict or self.shift is Shift.WORSE:
            return Verdict.FAIL
        outcome = {Shift.NEW: self.verdict, Shift.UNKNOWN: Verdict.NONE}.get(self.shift, Verdict.PASS)
        if outcome is not Verdict.PASS and not self.is_tolerated:
            return outcome
        return Verdict.NONE if self.stale else Verdict.PASS

    @property
    def extra_runs_wanted(self) -> int:
        """In all. None are, once a strict case has failed."""
        return 0 if self.breaks_strict else self.decision.extra_runs


def compared(cases: Sequence[CaseResult], *, paired: bool) -> list[CaseResult]:
    decisions = iter(decide([case.sample for case in cases if case.baseline], paired=paired))
    return [replace(case, decision=next(decisions)) if case.baseline else case for case in cases]


def tolerating(cases: Sequence[CaseResult], pass_rate: float | None) -> list[CaseResult]:
    """Marks the cases that cannot keep that share from passing. One with no verdict might go either way."""
    tally, allowed = Tally.of(cases), set[Verdict]()
    if pass_rate and (total := tally.unskipped) and (tally.passed + tally.no_verdict) / total >= pass_rate:
        allowed = {Verdict.FAIL, Verdict.NONE} if tally.passed / total >= pass_rate else {Verdict.FAIL}
    return [replace(case, is_tolerated=case.verdict in allowed and not case.strict) for case in cases]


@dataclass(frozen=True)
class Comparison:
    # Of cases.
    better: int
    worse: int
    same: int
    overall: Overall

    def as_json(self) -> JsonObject:
        counts = {"better": self.better, "worse": self.worse, "same": self.same}
        shift, p_value = self.overall
        conclusion = "too few cases to tell" if shift is Shift.SAME else shift
        return {**counts, "p_value": p_value, "conclusion": conclusion}


@dataclass
class JudgeUsage:
    model: str
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # Rulings that were stored with their runs, and so cost nothing.
    reused: int = 0
    # At list prices. A request can cost a small part of a cent.
    cost_cents: float = 0.0


@dataclass(frozen=True)
class Results:
    cases: Sequence[CaseResult]
    # What the eval's own sessions cost: without the judge, or a baseline from an earlier eval.
    cost_cents: int
    # "working tree" or "deployed"; and "deployed", an earlier folder, or None.
    subject: str = ""
    against: str | None = None
    local: bool = False
    started_at: str = ""
    judge: JudgeUsage | None = None
    # What differs from the baseline's files, as a plan's lines.
    changes: Sequence[str] = ()
    # A digest of each file that the agents were made from.
    files: Mapping[str, str] = field(default_factory=dict)
    edited_agents: Sequence[str] = ()
    # The baseline's cases that this eval lacks.
    missing_cases: Sequence[str] = ()
    # The share of the cases that must pass, if not all.
    pass_rate: float | None = None

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.cases)

    @property
    def baseline_tally(self) -> Tally:
        return Tally.of(case.baseline for case in self.cases if case.baseline)

    @cached_property
    def runs(self) -> list[RunResult]:
        return [run for case in self.cases for run in case.attempts.all_runs]

    @cached_property
    def comparison(self) -> Comparison | None:
        if not self.against:
            return None
        cases = [case for case in self.cases if case.baseline and not case.is_skipped]
        shifts, together = Counter(case.shift for case in cases), overall([case.sample for case in cases])
        return Comparison(shifts[Shift.BETTER], shifts[Shift.WORSE], shifts[Shift.SAME], together)

    @property
    def is_worse_overall(self) -> bool:
        return bool(self.comparison and self.comparison.overall.shift is Shift.WORSE)

    @property
    def unpassed_cases(self) -> list[CaseResult]:
        """If the cases are worse together, each that lost a pass is among them."""
        return [
            case
            for case in self.cases
            if (case.verdict, case.outcome) != (Verdict.PASS, Verdict.PASS)
            or case.is_skipped
            or (self.is_worse_overall and case.sample.first.drop > 0)
        ]

    @property
    def untested_agents(self) -> list[str]:
        reached = {key for run in self.runs for key in run.agent_files}
        return [key for key in self.edited_agents if key not in reached]

    @cached_property
    def verdict(self) -> Verdict:
        outcomes = {case.outcome for case in self.cases}
        if self.is_worse_overall or Verdict.FAIL in outcomes:
            return Verdict.FAIL
        return Verdict.NONE if Verdict.NONE in outcomes else Verdict.PASS

    def as_json(self) -> JsonObject:
        comparison = self.comparison
        return {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict,
            "cost_cents": self.cost_cents,
            "subject": self.subject,
            "against": self.against,
            "needed_pass_rate": self.pass_rate,
            "local": self.local,
            "started_at": self.started_at,
            "summary": {
                "cases": self.tally.as_json(),
                "runs": Tally.of(self.runs).as_json(),
                "baseline_cases": comparison and self.baseline_tally.as_json(),
            },
            "comparison": comparison and comparison.as_json(),
            "judge": self.judge and asdict(self.judge),
            "changes": list(self.changes),
            "files": dict(self.files),
            "untested_agents": self.untested_agents,
            "missing_cases": list(self.missing_cases),
            "cases": [
                {
                    "name": case.name,
                    "file": case.file,
                    "digest": case.digest,
                    **case.attempts.as_json(),
                    "verdict": case.verdict,
                    "baseline": case.baseline and case.baseline.as_json(),
                    "strict": case.strict,
                    "stale": case.stale,
                    "skipped": case.is_skipped,
                    "outcome": case.outcome,
                    "shift": comparison and case.shift,
                }
                for case in self.cases
            ],
        }

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Results":
        """What was run and graded. Raises KeyError, TypeError or ValidationError if it is damaged."""
        return convert(stored | {"cases": [case | {"attempts": case} for case in stored["cases"]]}, cls)
