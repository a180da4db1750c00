"""The algebra of conditions, beside trying each value."""

from hypothesis import given
from hypothesis import strategies as st

from rulegen.model.predicates.conditions import Condition

SETS = st.builds(
    Condition,
    st.just("c"),
    st.sets(st.sampled_from("abc")).map(sorted).map(tuple),
    st.booleans(),
    missing=st.booleans(),
)
INTERVALS = st.builds(
    Condition,
    st.just("x"),
    above=st.sampled_from([None, 1.0, 2.0]),
    up_to=st.sampled_from([None, 3.0, 4.0]),
    missing=st.booleans(),
) | st.builds(Condition, st.just("x"), up_to=st.just(1.0))
CASES = st.tuples(SETS, SETS, st.just([*"abcd", None])) | st.tuples(
    INTERVALS, INTERVALS, st.just([0, 1, 2, 3, 4, 5, None])
)


@given(CASES)
def test_and_passes_what_both_pass(case):
    first, second, values = case
    both = [first.passes(value) and second.passes(value) for value in values]
    assert list(map((first & second).passes, values)) == both


@given(CASES)
def test_a_value_passes_a_condition_or_exactly_one_of_its_opposites(case):
    test, _, values = case
    for value in values:
        assert sum(side.passes(value) for side in [test, *test.opposites()]) == 1
