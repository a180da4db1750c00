import pytest
from scipy import stats

from rulegen.model.outcomes.significance import binomial_test, combined, poisson_interval


@pytest.mark.parametrize("case", [(0, 30, 0.02), (12, 500, 1 / 51), (3, 10, 0.9), (600, 1000, 0.5)])
def test_the_binomial_test_doubles_the_exact_tail(case):
    tail = min(stats.binomtest(*case, alternative=side).pvalue for side in ("less", "greater"))
    assert binomial_test(*case) == pytest.approx(min(2 * tail, 1), rel=1e-6)


@pytest.mark.parametrize("events", [0, 2, 10, 500])
def test_the_interval_of_a_count_is_the_exact_one(events):
    low = stats.gamma.ppf(0.025, events) if events else 0
    assert poisson_interval(events) == pytest.approx(
        (low, stats.gamma.ppf(0.975, events + 1)), abs=0.03
    )


@pytest.mark.parametrize("chances", [[0.3], [0.04, 0.2, 0.9], [0.01] * 40, [1.0, 1.0]])
def test_chances_combine_by_fishers_method(chances):
    assert combined(chances) == pytest.approx(stats.combine_pvalues(chances).pvalue)
