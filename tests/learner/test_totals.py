"""A target that is a sum or difference of columns."""

import numpy as np
import pytest
from helpers import table_of

import rulegen
from rulegen.errors import holding_notes
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.screening.totals import point_out_total


@pytest.mark.parametrize(
    ("total", "equation"),
    [
        (lambda a, b, c: a + b, "'a' + 'b'"),
        (lambda a, b, c: b - a, "'b' - 'a'"),
        (lambda a, b, c: a + b - c, "'a' + 'b' - 'c'"),
        (lambda a, b, c: a + 2 * b, None),
        (lambda a, b, c: a + b + c / 5, None),
        (lambda a, b, c: a, None),
    ],
)
def test_the_equation_is_given_only_where_it_holds(total, equation):
    cells = np.random.default_rng(0).exponential(100, (300, 3)).round(2).tolist()
    rows = [{"a": a, "b": b, "c": c, "y": round(total(a, b, c), 2)} for a, b, c in cells]
    rule_set, dataset = rulegen.learn(rows)._rule_set, MemoryDataset(table_of(rows))
    with holding_notes() as notes:
        point_out_total(dataset, rule_set)
    equations = [note.message.split(", so")[0] for note in notes]
    assert equations == ([f"Warning: The target 'y' equals {equation}"] if equation else [])
