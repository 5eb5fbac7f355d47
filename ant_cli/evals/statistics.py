"""How far a few verdicts can be trusted."""

import math

SIGNIFICANCE = 0.05
# How many cases must all move one way before the sign test can tell.
FEWEST_TO_TELL = math.ceil(math.log2(2 / SIGNIFICANCE))
# The normal distribution's 97.5th percentile.
_Z = 1.959963984540054


def wilson_interval(passes: int, trials: int) -> tuple[float, float]:
    """The 95% interval for a pass rate. Unlike the usual one, it holds for few trials, and at 0% and 100%."""
    if not trials:
        return 0, 1
    centre = (passes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(passes * (trials - passes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return centre - reach if passes else 0, centre + reach if passes < trials else 1


def sign_test(better: int, worse: int) -> float:
    """The exact two-sided chance of so uneven a split, if each case were as likely to move either way."""
    moved, ways, tail = better + worse, 1, 0
    for fewer in range(min(better, worse) + 1):
        tail += ways
        ways = ways * (moved - fewer) // (fewer + 1)
    return min(2 * tail / (1 << moved), 1)
