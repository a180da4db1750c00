import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulegen.model.predicates.thresholds import threshold


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        *[(1.9, 3.0, 2.5), (92, 94, 93), (1, 2, 1.5), (0, 1e-7, 5e-8), (-1, 1, 0), (10, 100, 60)],
        *[(0.3, 0.1 + 0.2, 0.3), (1.6e308, 1.7e308, 1.65e308), (16777216, 16777217, 16777216.5)],
        ("2024-03-30", "2024-04-02", "2024-03-31"),
    ],
)
def test_thresholds_are_short_and_central(low, high, cut):
    assert threshold(low, high) == cut


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True)
)
def test_a_threshold_parts_its_gap(ends):
    assert min(ends) <= threshold(*sorted(ends)) < max(ends)
