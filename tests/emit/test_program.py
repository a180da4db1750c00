"""The lowering and the predicate walker, which every code target shares."""

from dataclasses import replace

import pytest
from helpers import WEATHER, examples
from hypothesis import given
from hypothesis import strategies as st
from strategies import OPTIONS, any_tables
from tables import orders_file

import rulegen
from rulegen.model.columns.column import Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import And, Comparison, IsMissing, Membership, Or
from rulegen.model.program import Program, Step, lower
from rulegen.sql.dialects import find_dialect
from rulegen.sql.predicates import Field


def answer(parts, block, values):
    step = next(s for s in block if all(test.passes(values[test.column]) for test in s.when))
    return step.rule or answer(parts, step.body or parts[step.part], values)


def count(block):
    return sum(1 + count(step.body) for step in block)


@examples(40)
@given(any_tables(), OPTIONS, st.sampled_from(["flat", "nested"]), st.integers(2, 6))
def test_pruning_and_splitting_change_no_answer(table, options, layout, limit):
    model = table.learn(**options)
    rule_set = model._rule_set
    program = lower(rule_set, layout).pruned()
    parts = program.split(lambda step: 1, limit)
    assert max(map(count, parts)) <= limit + 1  # the step that goes on to another part is extra
    for row in table.unseen(model):
        values = {column.name: rule_set.value(column, row) for column in program.tested}
        assert answer(parts, parts[-1], values).id == rule_set.match(row).id


def test_tests_with_a_certain_result_are_pruned():
    hour, x = Column.derived("hour", Formula("hour", ("t",))), Column("x", "numeric")
    first, second, third = rulegen.learn(WEATHER, algorithm="id3")._rule_set.rules[:3]
    body = Step(1, (Condition("x", above=1.0),), second), Step(1, (), third)
    never = Step(0, (Condition("hour", above=30.0),), first)
    always = Step(0, (Condition("hour", up_to=30.0, missing=True),), body=body)
    program = Program((x,), (hour, x), (never, always, Step(0, (), first))).pruned()
    assert program.steps == [replace(step, depth=0) for step in body]
    assert program.tested == (x,)


LOW, HIGH, MISSING = Comparison("x", ">", 1.0), Comparison("x", "<=", 2.0), IsMissing("x")


@pytest.mark.parametrize(
    ("kind", "predicate", "sql"),
    [
        ("numeric", Or((And((LOW, HIGH)), MISSING)), "((x > 1 AND x <= 2) OR x IS NULL)"),
        ("numeric", And((Or((HIGH, MISSING)), LOW)), "(x <= 2 OR x IS NULL) AND x > 1"),
        ("numeric", And(()), "1 = 1"),
        ("numeric", Or(()), "1 = 0"),
        ("nominal", Membership("x", ("a",), negated=True), "x <> 'a'"),
        (
            "nominal",
            Or((Membership("x", ("a",), negated=True), MISSING)),
            "(x <> 'a' OR x IS NULL)",
        ),
        ("nominal", IsMissing("x", negated=True), "x IS NOT NULL"),
    ],
)
def test_brackets_and_missing_values(kind, predicate, sql):
    column = Column("x", kind)
    assert Field(column, "x", find_dialect("postgres")).spell(predicate, column).conjunct == sql


@pytest.mark.parametrize("to", ["python", "javascript", "java", "go", "csharp"])
def test_only_the_operators_in_use_get_a_function(to):
    model = rulegen.learn(orders_file(rows=200), max_rules=1)
    source = model.edit(add="amount / usual > 2 -> yes").emit(to).lower()
    assert "divide" in source and "weekday" not in source
    assert "divide" not in model.emit(to).lower()
