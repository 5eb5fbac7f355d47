"""Whether the agents are worse than a baseline, and which cases must run again to tell.

Three exact tests share a 5% chance of calling two identical teams different: one of all the cases together,
one of each case's first runs, and one of the extra runs of each suspect, a case that lost passes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ant_cli.evals.statistics import Table, fisher_test, stratified_test

_ALPHA_OVERALL, _ALPHA_FIRST_RUNS, _ALPHA_EXTRA_RUNS = 0.025, 0.005, 0.02
# How many extra runs a suspect has had at each look. Only the last can convict, so the others cost no alpha.
PAIRED_LOOKS = (4, 7, 10)
# A recorded baseline cannot run again, so our side gets its share.
UNPAIRED_LOOKS = (4, 10, 20)
# Drops in the pass rate. The larger is never called "the same", even if a baseline is too small to prove it.
_EVEN_BELOW, _COLLAPSE = 0.25, 0.8

# Whether each run passed; None if it has no verdict.
Passes = Sequence[bool | None]


class Shift(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    SAME = "same"
    UNKNOWN = "unknown"
    # The baseline does not have the case.
    NEW = "new"


@dataclass(frozen=True)
class Sample:
    """A case that both sides have."""

    ours: Passes
    baseline: Passes
    extra: Passes = ()
    baseline_extra: Passes = ()

    @property
    def first(self) -> Table:
        return _table(self.ours, self.baseline)


class Decision(NamedTuple):
    shift: Shift
    # If not zero, the case is unsettled until it has had this many extra runs in all.
    extra_runs: int = 0


class Overall(NamedTuple):
    shift: Shift
    # Two-sided.
    p_value: float


def decide(samples: Sequence[Sample], *, paired: bool) -> list[Decision]:
    """One for each sample. `paired` says that the baseline can run again too."""
    # Fresh pairs owe nothing to the runs that chose them. A recorded baseline does, so every case counts.
    tested = sum(sample.first.drop > 0 for sample in samples) if paired else len(samples)

    def decision(sample: Sample) -> Decision:
        first, alpha = sample.first, _ALPHA_FIRST_RUNS / len(samples)
        if first.drop > 0:
            is_plain = fisher_test(first) <= alpha
            return Decision(Shift.WORSE) if is_plain else _retest(sample, _ALPHA_EXTRA_RUNS / tested, paired)
        is_better = first.drop == -1 or fisher_test(first.swapped) <= alpha
        return Decision(Shift.BETTER if is_better else Shift.SAME)

    return list(map(decision, samples))


def overall(samples: Sequence[Sample]) -> Overall:
    """Of the first runs alone, since only the cases that looked bad have more."""
    worse = stratified_test(sample.first for sample in samples)
    better = stratified_test(sample.first.swapped for sample in samples)
    shift = Shift.WORSE if worse < better else Shift.BETTER
    least = min(worse, better)
    return Overall(shift if least <= _ALPHA_OVERALL else Shift.SAME, min(2 * least, 1))


def _retest(sample: Sample, alpha: float, paired: bool) -> Decision:
    *_, most = looks = PAIRED_LOOKS if paired else UNPAIRED_LOOKS

    def evidence(extra: Passes, baseline: Passes) -> Table:
        return _table(extra if paired else [*sample.ours, *extra], baseline)

    for look in looks:
        extra = sample.extra[:look]
        baseline = sample.baseline_extra[:look] if paired else sample.baseline
        if len(extra) < look or (paired and len(baseline) < look):
            return Decision(Shift.UNKNOWN, look)
        seen = evidence(extra, baseline)
        if look == most and fisher_test(seen) <= alpha:
            return Decision(Shift.WORSE)
        # A run with no verdict must not clear a suspect, so it is taken to have gone against us.
        ours, theirs = [it is True for it in extra], [it is not False for it in baseline]
        rest = most - look
        at_worst = evidence([*ours, *[False] * rest], [*theirs, *[True] * (rest if paired else 0)])
        may_convict = fisher_test(at_worst) <= alpha or seen.drop >= _COLLAPSE
        if _table(ours, theirs).drop < _EVEN_BELOW or not may_convict:
            return Decision(Shift.SAME)
        # More runs would meet the same outage.
        if seen.drop <= 0 or all(it is None for it in extra):
            break
    return Decision(Shift.UNKNOWN)


def _table(ours: Passes, baseline: Passes) -> Table:
    return Table(ours.count(True), ours.count(False), baseline.count(True), baseline.count(False))
