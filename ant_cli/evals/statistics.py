"""How far a few verdicts can be trusted."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# The normal distribution's 97.5th percentile.
_Z = 1.959963984540054
# Dropping outcomes this unlikely keeps thousands of cases quick, and changes no decision.
_NEGLIGIBLE = 1e-18


class Table(NamedTuple):
    """One case's runs that have a verdict, on both sides."""

    passed: int
    failed: int
    baseline_passed: int
    baseline_failed: int

    @property
    def drop(self) -> float:
        """How far the pass rate is below the baseline's. Zero if a side has none."""
        ours, theirs = self.passed + self.failed, self.baseline_passed + self.baseline_failed
        return (self.baseline_passed * ours - self.passed * theirs) / (ours * theirs or 1)

    @property
    def swapped(self) -> "Table":
        return Table(self.baseline_passed, self.baseline_failed, self.passed, self.failed)


def wilson_interval(passes: int, trials: int) -> tuple[float, float]:
    """The 95% interval for a pass rate. Unlike the usual one, it holds for few trials, and at 0% and 100%."""
    if not trials:
        return 0, 1
    centre = (passes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(passes * (trials - passes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return centre - reach if passes else 0, centre + reach if passes < trials else 1


@lru_cache(maxsize=4096)
def fisher_test(table: Table) -> float:
    """The exact chance of so few passes on our side, if the two sides were alike."""
    return stratified_test([table])


def stratified_test(tables: Iterable[Table]) -> float:
    """Fisher's test of the passes of many cases together, where each case has a pass rate of its own."""
    chances, observed = {0: 1.0}, 0
    for table in tables:
        observed += table.passed
        summed: dict[int, float] = {}
        for more, its_chance in _hypergeometric(table):
            for passes, chance in chances.items():
                summed[passes + more] = summed.get(passes + more, 0) + chance * its_chance
        chances = {passes: chance for passes, chance in summed.items() if chance > _NEGLIGIBLE}
    return min(math.fsum(chance for passes, chance in chances.items() if passes <= observed), 1)


@lru_cache(maxsize=4096)
def _hypergeometric(table: Table) -> list[tuple[int, float]]:
    """The chance of each number of passes on our side, if the verdicts were dealt to the sides at random."""
    ours = table.passed + table.failed
    passes, failures = table.passed + table.baseline_passed, table.failed + table.baseline_failed
    deals = math.comb(passes + failures, ours)
    chances = ((n, math.comb(passes, n) * math.comb(failures, ours - n) / deals) for n in range(ours + 1))
    return [(n, chance) for n, chance in chances if chance > _NEGLIGIBLE]
