import itertools

import pytest

from ant_cli.evals.results import Attempts, RunResult, Verdict
from ant_cli.evals.statistics import Table, fisher_test, stratified_test, wilson_interval

COUNTS = [(k, n) for n in (1, 2, 3, 6, 7, 20) for k in range(n + 1)] + [(1, 500), (240, 500), (2600, 5000)]


def test_the_arithmetic_is_scipy_s():
    from scipy.stats import binomtest, fisher_exact

    for passes, trials in COUNTS:
        theirs = binomtest(passes, trials)
        assert wilson_interval(passes, trials) == pytest.approx(
            theirs.proportion_ci(method="wilson"), abs=1e-12
        )
    for table in itertools.starmap(Table, [*itertools.product((0, 1, 4), repeat=4), (880, 120, 900, 100)]):
        assert fisher_test(table) == pytest.approx(fisher_exact([table[:2], table[2:]], "less").pvalue)


def test_the_test_of_many_cases_counts_every_way_to_deal_their_verdicts():
    tables = [Table(1, 2, 3, 0), Table(0, 2, 1, 2), Table(2, 1, 1, 0), Table(3, 0, 3, 0)]
    deals = (itertools.combinations([1] * (a + c) + [0] * (b + d), a + b) for a, b, c, d in tables)
    passes = [sum(map(sum, deal)) for deal in itertools.product(*deals)]

    assert stratified_test(tables) == pytest.approx(sum(it <= 6 for it in passes) / len(passes))


def test_a_case_has_a_verdict_only_if_its_undecided_runs_could_not_change_it():
    for verdicts, needed in itertools.product(itertools.product(Verdict, repeat=3), (1, 2, 3)):
        ways = itertools.product(
            *((True, False) if it is Verdict.NONE else (it is Verdict.PASS,) for it in verdicts)
        )
        possible = {Verdict.PASS if sum(way) >= needed else Verdict.FAIL for way in ways}

        verdict = Attempts([RunResult(it, []) for it in verdicts], needed).verdict

        assert verdict is (possible.pop() if len(possible) == 1 else Verdict.NONE)
