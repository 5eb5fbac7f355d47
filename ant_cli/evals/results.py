"""An eval's verdicts, what they add up to, and the JSON that holds them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property

from ant_cli.evals.statistics import SIGNIFICANCE, sign_test, wilson_interval
from ant_cli.values import JsonObject, as_object, number

FORMAT_VERSION = 1
# Why a run has no verdict, where that is the eval's doing and not the run's.
CAPPED = "not started, since what was left of --max-cost did not cover the budget"
STOPPED = "not finished, since the eval was stopped"


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    # The platform or the judge failed, or the run was stopped. It counts as neither of the others.
    NONE = "none"


class Shift(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    SAME = "same"
    UNKNOWN = "unknown"
    # The baseline does not have the case.
    NEW = "new"


@dataclass(frozen=True)
class CheckResult:
    check: str
    # None if it was skipped, or could not tell.
    passed: bool | None
    why: str
    skipped: bool = False
    # What a reader must know even if it passed.
    caveat: str = ""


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

    @property
    def faults(self) -> list[CheckResult]:
        """The checks that gave it its verdict, unless it passed."""
        wanted = False if self.verdict is Verdict.FAIL else None
        return [check for check in self.checks if check.passed is wanted and not check.skipped]


def run_verdict(checks: Iterable[CheckResult]) -> Verdict:
    outcomes = {check.passed for check in checks if not check.skipped}
    return Verdict.FAIL if False in outcomes else Verdict.NONE if None in outcomes else Verdict.PASS


@dataclass(frozen=True)
class Tally:
    passed: int
    failed: int
    no_verdict: int

    @classmethod
    def of(cls, verdicts: Iterable[Verdict]) -> "Tally":
        counts = Counter(verdicts)
        return cls(counts[Verdict.PASS], counts[Verdict.FAIL], counts[Verdict.NONE])

    @property
    def decided(self) -> int:
        return self.passed + self.failed

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.passed, self.decided)

    def as_json(self) -> JsonObject:
        rate = self.passed / self.decided if self.decided else None
        return {**asdict(self), "pass_rate": rate, "interval": list(self.interval) if self.decided else None}


@dataclass(frozen=True)
class Attempts:
    """A case's runs against one version of the agents."""

    verdict: Verdict
    needed: int
    runs: Sequence[RunResult]

    @classmethod
    def of(cls, runs: Sequence[RunResult], needed: int) -> "Attempts":
        """It has a verdict only if the runs that have none could not have changed it."""
        tally = Tally.of(run.verdict for run in runs)
        if tally.passed >= needed:
            return cls(Verdict.PASS, needed, runs)
        return cls(Verdict.FAIL if tally.passed + tally.no_verdict < needed else Verdict.NONE, needed, runs)

    @property
    def tally(self) -> Tally:
        return Tally.of(run.verdict for run in self.runs)


@dataclass(frozen=True)
class CaseResult:
    name: str
    attempts: Attempts
    baseline: Attempts | None = None
    file: str = ""
    # Of the message and the checks, to tell whether an earlier result is of the same case.
    digest: str = ""

    @property
    def verdict(self) -> Verdict:
        return self.attempts.verdict

    @property
    def all_runs(self) -> list[RunResult]:
        return [*self.attempts.runs, *(self.baseline.runs if self.baseline else ())]

    @property
    def shift(self) -> Shift:
        if self.baseline is None:
            return Shift.NEW
        if Verdict.NONE in (self.verdict, self.baseline.verdict):
            return Shift.UNKNOWN
        if self.verdict is self.baseline.verdict:
            return Shift.SAME
        return Shift.BETTER if self.verdict is Verdict.PASS else Shift.WORSE


@dataclass(frozen=True)
class Comparison:
    """Over cases, since the runs of one case are not independent."""

    better: int
    worse: int
    same: int

    @property
    def p_value(self) -> float:
        return sign_test(self.better, self.worse)

    @property
    def conclusion(self) -> str:
        if self.p_value >= SIGNIFICANCE:
            return "too few cases to tell"
        return "better" if self.better > self.worse else "worse"


@dataclass
class JudgeUsage:
    model: str
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # Rulings that were stored with their runs, and so cost nothing.
    reused: int = 0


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

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(case.verdict for case in self.cases)

    @cached_property
    def baseline_tally(self) -> Tally:
        return Tally.of(case.baseline.verdict for case in self.cases if case.baseline)

    @cached_property
    def runs(self) -> list[RunResult]:
        return [run for case in self.cases for run in case.attempts.runs]

    @cached_property
    def comparison(self) -> Comparison | None:
        shifts = Counter(case.shift for case in self.cases)
        return (
            Comparison(shifts[Shift.BETTER], shifts[Shift.WORSE], shifts[Shift.SAME])
            if self.against
            else None
        )

    @property
    def verdict(self) -> Verdict:
        """In a comparison, only a case that got worse fails the whole."""
        if any(c.shift is Shift.WORSE if self.against else c.verdict is Verdict.FAIL for c in self.cases):
            return Verdict.FAIL
        return Verdict.NONE if self.tally.no_verdict or self.baseline_tally.no_verdict else Verdict.PASS

    def as_json(self) -> JsonObject:
        compared = self.comparison
        return {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict,
            "cost_cents": self.cost_cents,
            "subject": self.subject,
            "against": self.against,
            "local": self.local,
            "started_at": self.started_at,
            "summary": {
                "cases": self.tally.as_json(),
                "runs": Tally.of(run.verdict for run in self.runs).as_json(),
                "baseline_cases": compared and self.baseline_tally.as_json(),
            },
            "comparison": compared
            and {**asdict(compared), "p_value": compared.p_value, "conclusion": compared.conclusion},
            "judge": self.judge and asdict(self.judge),
            "changes": list(self.changes),
            "files": dict(self.files),
            "cases": [
                {
                    "name": case.name,
                    "file": case.file,
                    "digest": case.digest,
                    **_attempts_json(case.attempts),
                    "baseline": case.baseline and _attempts_json(case.baseline),
                    "shift": compared and case.shift,
                }
                for case in self.cases
            ],
        }

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Results":
        """As much as a baseline needs. Raises KeyError, TypeError or ValueError if it is damaged."""
        cases = [
            CaseResult(str(case["name"]), _attempts(case), digest=str(case.get("digest", "")))
            for case in map(as_object, stored["cases"])
        ]
        return cls(cases, 0, local=bool(stored.get("local")), files=as_object(stored.get("files")))


def _attempts_json(attempts: Attempts) -> JsonObject:
    runs = [{**vars(run), "checks": [vars(check) for check in run.checks]} for run in attempts.runs]
    return {"verdict": attempts.verdict, "needed": attempts.needed, "runs": runs}


def _attempts(stored: JsonObject) -> Attempts:
    runs = [
        RunResult(
            Verdict(run["verdict"]),
            [
                CheckResult(
                    str(check["check"]),
                    None if check["passed"] is None else bool(check["passed"]),
                    str(check["why"]),
                    bool(check.get("skipped")),
                    str(check.get("caveat", "")),
                )
                for check in map(as_object, run["checks"])
            ],
            run["session_id"] and str(run["session_id"]),
            number(run["cost_cents"]),
            None if number(run["seconds"]) is None else float(run["seconds"]),
            number(run.get("tool_calls")),
            {name: number(cents) for name, cents in as_object(run.get("cost_cents_by_agent")).items()},
        )
        for run in map(as_object, stored["runs"])
    ]
    return Attempts(Verdict(stored["verdict"]), number(stored.get("needed")) or len(runs), runs)
