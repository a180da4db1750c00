"""The algebra of conditions, beside trying each value."""

import operator
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from rulegen.model.columns.column import Column
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import And, IsMissing, Membership, Or
from rulegen.model.predicates.regions import Space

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


@given(CASES)
def test_a_union_passes_what_either_passes(case):
    first, second, values = case
    if union := first.union(second):
        either = [first.passes(value) or second.passes(value) for value in values]
        assert list(map(union.passes, values)) == either


SPACE = Space([Column("c", "nominal"), Column("x", "numeric")])
PREDICATES = st.recursive(
    (SETS | INTERVALS).map(lambda test: test.predicate),
    lambda parts: st.builds(And, st.tuples(parts, parts)) | st.builds(Or, st.tuples(parts, parts)),
    max_leaves=6,
)


def holds(predicate, row):
    if isinstance(predicate, And | Or):
        join = all if isinstance(predicate, And) else any
        return join(holds(part, row) for part in predicate.parts)
    value = row[predicate.column]
    if isinstance(predicate, IsMissing):
        return (value is None) != predicate.negated
    if value is None:
        return False
    if isinstance(predicate, Membership):
        return (value in predicate.values) != predicate.negated
    return {">": operator.gt, "<=": operator.le}[predicate.sign](value, predicate.bound)


@given(PREDICATES)
def test_the_normal_form_and_the_negation_keep_the_meaning(predicate):
    alternatives, negation = SPACE.normal_form(predicate), SPACE.negation(predicate)
    for c, x in product([*"abcd", None], [0, 1, 2, 3, 4, 5, None]):
        row = {"c": c, "x": x}
        passes = any(all(test.passes(row[test.column]) for test in when) for when in alternatives)
        assert passes == holds(predicate, row) != holds(negation, row)
