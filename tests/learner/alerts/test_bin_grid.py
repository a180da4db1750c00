"""The fast search for a test, beside trying every one."""

from itertools import product

import numpy as np
import pytest

from rulegen.learner.alerts.bin_grid import BinGrid
from rulegen.learner.alerts.bin_grid import Test as CellTest
from rulegen.learner.alerts.binning import binned_feature
from rulegen.model.columns.column import Column
from rulegen.table.features import feature_of


@pytest.mark.parametrize("seed", range(12))
def test_the_best_test_is_the_best_of_all(seed):
    pick = np.random.default_rng(seed)
    kind, sign = [("numeric", 0), ("numeric", 1), ("numeric", -1), ("nominal", 0)][seed % 4]
    values = [None, *([1.0, 2.0, 3.0, 4.0, 5.0] if kind == "numeric" else "abcde")]
    feature = feature_of(Column("x", kind), [values[j] for j in pick.integers(6, size=200)])
    grid = BinGrid([binned_feature(feature, np.ones(200), [])], {"x": sign})
    profit = pick.normal(size=200)
    gained, test = grid.best_test(grid.sums(np.arange(200), profit), 1.5, np.zeros(1, bool))

    def net_profit(bins):
        return profit[grid.rows([bins])].sum() - 1.5 * grid.size(bins)

    every = (CellTest(0, bytes(bins)) for bins in product([0, 1], repeat=grid.width))
    runs = (
        t
        for t in every
        if kind == "nominal" or np.diff(t.passing[:-1], prepend=0).clip(0).sum() <= 1
    )
    assert gained >= max(net_profit(t) for t in runs if grid.obeys(t) and t.passing.any()) - 1e-9
    assert net_profit(test) == pytest.approx(gained) or test.passing[:-1].all()
    [condition] = grid.conditions((test,))
    assert (feature.passes(condition) == grid.rows([test])).all()


def test_cuts_are_round():
    numbers = np.random.default_rng(0).lognormal(5, 1, 5000).tolist()
    cuts = binned_feature(feature_of(Column("x", "numeric"), numbers), np.ones(5000), []).values[
        :-1
    ]
    assert sum(float(f"{cut:.3g}") == cut for cut in cuts) > 0.9 * len(cuts) > 60
