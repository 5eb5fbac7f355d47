import itertools

import pytest

from ant_cli.evals.results import Attempts, Comparison, RunResult, Verdict
from ant_cli.evals.statistics import FEWEST_TO_TELL, sign_test, wilson_interval

COUNTS = [(k, n) for n in (1, 2, 3, 6, 7, 20) for k in range(n + 1)] + [(1, 500), (240, 500), (2600, 5000)]


def test_the_arithmetic_is_scipy_s():
    from scipy.stats import binomtest

    for passes, trials in COUNTS:
        theirs = binomtest(passes, trials)
        assert wilson_interval(passes, trials) == pytest.approx(
            theirs.proportion_ci(method="wilson"), abs=1e-12
        )
        assert sign_test(passes, trials - passes) == pytest.approx(theirs.pvalue, rel=1e-9)


@pytest.mark.parametrize(
    ("better", "worse", "conclusion"),
    [
        (0, 0, "too few cases to tell"),
        (FEWEST_TO_TELL - 1, 0, "too few cases to tell"),
        (FEWEST_TO_TELL, 0, "better"),
        (0, FEWEST_TO_TELL, "worse"),
        (7, 1, "too few cases to tell"),
        (1, 8, "worse"),
    ],
)
def test_a_comparison_concludes_only_what_the_cases_show(better, worse, conclusion):
    assert Comparison(better, worse, same=100).conclusion == conclusion


def test_a_case_has_a_verdict_only_if_its_undecided_runs_could_not_change_it():
    for verdicts, needed in itertools.product(itertools.product(Verdict, repeat=3), (1, 2, 3)):
        ways = itertools.product(
            *((True, False) if it is Verdict.NONE else (it is Verdict.PASS,) for it in verdicts)
        )
        possible = {Verdict.PASS if sum(way) >= needed else Verdict.FAIL for way in ways}

        verdict = Attempts.of([RunResult(it, []) for it in verdicts], needed).verdict

        assert verdict is (possible.pop() if len(possible) == 1 else Verdict.NONE)
