"""The list search and its forest, on tables whose best list is known."""

import itertools

import numpy as np
from helpers import table_of

from rulegen.learner.lists import forest
from rulegen.learner.lists.search import ListSearch, Pool, Rows
from rulegen.model.predicates.conditions import Condition

ROWS = [
    {"a": a, "b": b, "c": c, "y": "yes" if (a, b) == ("p", "p") or c == "r" else "no"}
    for a, b, c in itertools.product("pqr", repeat=3)
] * 10


def searched(penalty, max_conditions=3):
    table = table_of(ROWS)
    rows = Rows(table, table)
    singles = [(Condition.among(name, [value]),) for name in "abc" for value in "pqr"]
    pairs = [a + b for a in singles[:3] for b in singles[3:6]]
    search = ListSearch(
        rows, [Pool(singles + pairs, rows)] * 2, Pool([(), *singles], rows), 1, 10, max_conditions
    )
    return [({t.column for t in entry.when}, entry.label) for entry in search.run(penalty, [])]


def test_a_rule_stays_only_while_it_outweighs_its_penalty():
    """Each row weighs 2 here. The first rule gains 90 rows, and the second 20."""
    assert searched(10) == [({"c"}, 1), ({"a", "b"}, 1), (set(), 0)]
    assert searched(17) == [({"c"}, 1), (set(), 0)]
    assert searched(110) == [(set(), 0)]


def test_synthetic_rows_get_the_label_of_the_true_rule():
    table, random = table_of(ROWS), np.random.default_rng(0)
    synthetic = forest.synthetic_rows(table, forest.plant(table, random), random)
    cells = zip(*(feature.cells() for feature in synthetic.features))
    assert synthetic.response.labels.tolist() == [a == b == "p" or c == "r" for a, b, c in cells]
