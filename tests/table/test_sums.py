"""Sums in any order, beside exact fractions."""

from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rulegen.model.outcomes.quantity import Quantity
from rulegen.table.response import Response
from rulegen.table.sums import Amounts

SIZES = st.floats(1e-30, 1e30)
ROWS = st.tuples(st.integers(1, 10**9), SIZES | SIZES.map(lambda x: -x) | st.just(0.0))


@given(st.lists(ROWS, min_size=1, max_size=20))
def test_the_total_is_exact(rows):
    counts, values = np.array(rows, dtype=float).T
    response = Response(
        Quantity("y"), np.zeros(len(rows), dtype=int), Amounts(counts, None, values)
    )
    evidence = response.statistics()
    assert evidence.rows == sum(count for count, _ in rows)
    assert evidence.sums[2] == sum(count * Fraction(value) for count, value in rows)
