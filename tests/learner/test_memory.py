"""Histograms by NumPy, beside counting row by row."""

import random
from collections import Counter

import numpy as np
import pytest
from helpers import table_of

from rulegen.learner.data import memory, subtraction
from rulegen.learner.data.histograms import MOST_BINS, ValueQuery
from rulegen.learner.data.nodes import levels
from rulegen.learner.trees.textbook import grow_cart
from rulegen.options import LearnOptions


def drawn(count, values):
    pick = random.Random(0)
    numbers = [*map(float, range(values)), None]
    return [
        {"x": pick.choice(numbers), "c": pick.choice("pqr"), "y": pick.choice("ABC")}
        for _ in range(count)
    ]


@pytest.mark.parametrize(
    ("large", "long", "room", "values"),
    [(1, 1, 10**9, 4), (1, 10**9, 0, 4), (10**9, 1, 0, 4), (10**9, 1, 0, 200)],
)
def test_every_cell_of_every_level(large, long, room, values, monkeypatch):
    monkeypatch.setattr(subtraction, "MOST_BYTES", room)
    monkeypatch.setattr(memory, "LONG", long)
    monkeypatch.setattr(memory, "LARGE", large)
    rows = drawn(3000, values)
    source = memory.MemoryHistograms(table_of(rows))
    for level in levels([grow_cart(source, LearnOptions(max_depth=7))]):
        counted, wanted = Counter(), Counter()
        for each in source.histograms(level):
            nodes, columns = each.node.repeat(each.lengths), each.column.repeat(each.lengths)
            for node, column, code, sums in zip(nodes, columns, each.bin, each.sums.T):
                value = [*source.bins[column].low, None][code]
                for label, count in zip("ABC", sums.tolist()):
                    counted[each.nodes[node], "xc"[column], value, label] += count
        for node in level:
            path = node.path()
            for row in (row for row in rows if all(t.passes(row[t.column]) for t in path)):
                wanted.update((node, name, row[name], row["y"]) for name in "xc")
        assert +counted == wanted


def test_bins_hold_about_equal_rows_and_a_window_gives_their_values():
    rows = [{"x": n**2, "y": "AB"[n % 2]} for n in range(MOST_BINS * 10)]
    source = memory.MemoryHistograms(table_of(rows), binned=True)
    [bins] = source.bins
    assert (np.sqrt(bins.high) - np.sqrt(bins.low)).tolist() == [9] * MOST_BINS
    [counted] = source.value_counts([ValueQuery(source.root(np.arange(13)), "x", 100, 361)])
    assert (counted.values, counted.sums.tolist()) == ([100, 121, 144], [[1, 0, 1], [0, 1, 0]])
