import pytest
from scipy.stats import binomtest

from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outcomes.significance import wilson_interval

THREE = Classes("y", ("a", "b", "c"))


@pytest.mark.parametrize(("hits", "rows"), [(0, 5), (2, 2), (7, 20), (980, 1000)])
def test_the_interval_is_wilsons(hits, rows):
    wanted = binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson_interval(hits, rows) == pytest.approx(wanted, abs=1e-4)


def test_a_tie_goes_to_the_commonest_class_and_then_to_the_first():
    tied = THREE.statistics([4, 4, 1])
    assert THREE.answer(tied, THREE.statistics([10, 20, 90])) == "b"
    assert THREE.answer(tied, THREE.statistics([20, 20, 90])) == "a"


def test_a_rate_counts_every_other_class_as_one():
    rate = Rate.of(THREE, "C", None)
    assert rate.classes == ("c", "not c")
    assert [rate.position(value) for value in "abcd"] == [1, 1, 0, 1]
    whole = rate.statistics([10, 90])
    assert [rate.answer(rate.statistics([n, 18]), whole) for n in (2, 3)] == ["not c", "c"]
