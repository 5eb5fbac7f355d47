"""How often the gate says "worse", by seeded simulation. `python -m benchmarks.gate` prints the figures."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ant_cli.evals.cases import DEFAULT_RUNS
from ant_cli.evals.gate import Sample, Shift, decide, overall

# For each case, how often a run passes on the baseline and on our side.
Rates = Sequence[tuple[float, float]]

HARMS: dict[str, Rates] = {
    "One case of 20 falls from always to never, among cases at 90%": [(1, 0), *[(0.9, 0.9)] * 19],
    "One case of 20 falls from 95% to 5%, among cases at 90%": [(0.95, 0.05), *[(0.9, 0.9)] * 19],
    "All 20 cases fall from 90% to 60%": [(0.9, 0.6)] * 20,
}
_EVALS = 2000


class Shares(NamedTuple):
    # Of the evals.
    worse: float
    unsettled: float
    # Of the first runs.
    extra_runs: float


def simulate(rates: Rates, evals: int, *, paired: bool, runs: int = DEFAULT_RUNS) -> Shares:
    dice = random.Random(0)

    def roll(rate: float, times: int) -> list[bool]:
        return [dice.random() < rate for _ in range(times)]

    worse = unsettled = extra = 0
    for _ in range(evals):
        samples = [Sample(roll(now, runs), roll(before, runs)) for before, now in rates]
        decisions = decide(samples, paired=paired)
        while any(it.extra_runs for it in decisions):
            for index, (sample, (before, now)) in enumerate(zip(samples, rates, strict=True)):
                if (more := decisions[index].extra_runs - len(sample.extra)) > 0:
                    theirs = [*sample.baseline_extra, *roll(before, more if paired else 0)]
                    ours = [*sample.extra, *roll(now, more)]
                    samples[index] = replace(sample, extra=ours, baseline_extra=theirs)
            decisions = decide(samples, paired=paired)
        shifts = {overall(samples).shift, *(it.shift for it in decisions)}
        worse += Shift.WORSE in shifts
        unsettled += Shift.WORSE not in shifts and Shift.UNKNOWN in shifts
        extra += sum(len(sample.extra) for sample in samples)
    return Shares(worse / evals, unsettled / evals, extra / (evals * runs * len(rates)))


def identical(cases: int) -> list[Rates]:
    """Teams whose cases share a pass rate, and one whose cases each have their own."""
    mixed = [(index + 0.5) / cases for index in range(cases)]
    alike = ([rate] * cases for rate in (0.1, 0.3, 0.5, 0.7, 0.9, 0.97))
    return [[(rate, rate) for rate in rates] for rates in (*alike, mixed)]


def main() -> None:
    def row(situation: str, figure: str, *teams: Rates) -> None:
        most = (
            max(getattr(simulate(rates, _EVALS, paired=paired), figure) for rates in teams)
            for paired in (True, False)
        )
        print(f"| {situation} | {' | '.join(f'{share:.1%}' for share in most)} |", flush=True)

    print("| Situation | Against `deployed` | Against a folder |\n|---|---|---|")
    for situation, rates in HARMS.items():
        row(f"{situation}: exit 8", "worse", rates)
    for cases in (1, 20):
        row(f"Identical teams of {cases} at 90%: extra runs", "extra_runs", [(0.9, 0.9)] * cases)
    for cases in (1, 5, 20, 100):
        row(f"Identical teams of {cases}, at the worst pass rate: exit 8", "worse", *identical(cases))


if __name__ == "__main__":
    main()
