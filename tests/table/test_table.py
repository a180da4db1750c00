"""The encoded table, beside reading and testing one cell at a time."""

import random
from collections import Counter

import pytest
from helpers import examples, table_of
from hypothesis import given
from strategies import tables
from tables import customers_file

from rulegen.model.predicates.conditions import Condition


@examples(60)
@given(tables(plain=True))
def test_encoding_keeps_each_cell_and_tests_it_as_a_condition_does(drawn):
    for feature in table_of(drawn.arrow()).features:
        name, values = feature.column.name, feature.values.tolist()
        cells = [feature.column.read(row[name]) for row in drawn.rows]
        assert feature.cells() == cells
        tests = [Condition(name), Condition.among(name, (), missing=True)]
        for value in values:
            if feature.column.is_ordered:
                tests += [Condition(name, up_to=value), Condition(name, above=value, missing=True)]
            else:
                tests += [Condition.among(name, [value]), Condition(name, (value,), missing=True)]
        for test in tests:
            assert feature.passes(test).tolist() == list(map(test.passes, cells))


def rows_of(table):
    return list(zip(*(f.cells() for f in table.features), table.response.labels.tolist()))


def test_folds_part_the_rows_and_spread_each_class_evenly():
    table = table_of(customers_file())
    folds = list(table.folds(7))
    for training, held_out in folds:
        assert Counter(rows_of(training) + rows_of(held_out)) == Counter(rows_of(table))
    assert sum((Counter(rows_of(held)) for _, held in folds), Counter()) == Counter(rows_of(table))
    for sizes in zip(*(held_out.response.statistics().sums for _, held_out in folds)):
        assert max(sizes) - min(sizes) <= 1


def test_the_shuffle_depends_on_content_alone():
    rows = [{"x": n, "y": "AB"[n % 3 > 0]} for n in range(50)]
    first, second = (table_of(given) for given in (rows, random.Random(0).sample(rows, 50)))
    shuffled = rows_of(first.take(first.shuffled_rows()))
    assert shuffled == rows_of(second.take(second.shuffled_rows())) != rows_of(first)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-2"], [1234.5, -2]),
        (["1.234,5", "−2"], [1234.5, -2]),
        (["1'234", "1 000"], [1234, 1000]),
        (["5 %", "0", "NA"], [5, 0, None]),
        (["-$5.50", "$7"], [-5.5, 7]),
        (["13/01/2024", "02/03/2024"], ["2024-01-13", "2024-03-02"]),
        (["01/13/2024", "02/03/2024"], ["2024-01-13", "2024-02-03"]),
        (["2024-01-13T23:59:59-11:00", ""], ["2024-01-13", None]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["007", "8"], ["007", "8"]),
    ],
)
def test_spellings(cells, values):
    [feature] = table_of([{"x": cell, "y": "A"} for cell in cells]).features
    assert feature.cells() == values
