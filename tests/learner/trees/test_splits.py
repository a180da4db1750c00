"""The split search, beside trying every split."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
from helpers import examples, table_of
from hypothesis import given
from hypothesis import strategies as st

from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.penalty import selection_penalty


def rows_with(values, labels):
    row = st.fixed_dictionaries({"x": st.sampled_from(values), "y": st.sampled_from(labels)})
    return st.lists(row, min_size=2, max_size=30)


def at_the_root(rows, **search):
    source = MemoryHistograms(table_of(rows, target="y"))
    objective = source.objective
    [root] = source.histograms([GrowingNode(None, None, objective.whole)])
    return SplitCandidates(root, source.bins, SplitSearch(objective, objective.impurity, **search))


def bits(labels):
    return sum(n * math.log2(len(labels) / n) for n in Counter(labels).values())


def gain(rows, goes_left, min_rows=1):
    sides = [[row["y"] for row in rows if goes_left(row["x"]) == side] for side in (True, False)]
    if min(map(len, sides)) < min_rows:
        return -math.inf
    return bits([row["y"] for row in rows]) - sum(map(bits, sides))


def check(candidates, rows, best):
    assert candidates.gain[0, 0] == pytest.approx(best, abs=1e-9)
    if best > -math.inf:
        split = candidates.split(0, 0)
        assert gain(rows, split[0][0].passes) == pytest.approx(best, abs=1e-9)
        sizes = [sum(test.passes(row["x"]) for row in rows) for test, _ in split]
        assert [sums.sum() for _, sums in split] == sizes
        branch = [split[0][0].passes(row["x"]) for row in rows]
        assert candidates.split_entropy[0, 0] == pytest.approx(bits(branch))


@examples(150)
@given(rows_with([1, 2, 3, 4, 5, None], "ABC"), st.integers(1, 4))
def test_the_best_threshold_with_the_missing_rows_on_either_side(rows, min_rows):
    best = max(
        gain(rows, lambda x, cut=cut, left=left: left if x is None else x <= cut, min_rows)
        for cut in range(6)
        for left in (True, False)
    )
    check(at_the_root(rows, two_groups=True, min_rows=min_rows), rows, best)


@examples(150)
@given(rows_with([*"pqrst", None], "AB"))
def test_the_best_two_groups(rows):
    subsets = (s for size in range(4) for s in itertools.combinations([*"pqrst", None], size))
    check(
        at_the_root(rows, two_groups=True), rows, max(gain(rows, s.__contains__) for s in subsets)
    )


def test_with_three_classes_each_has_its_turn_at_sorting_the_values():
    """Sorted by the share of A, the commonest class, B and C alternate."""
    mixes = {"p": "AAAABBBBBBBB", "q": "AAAAACCCCCCC", "r": "AAAAAABBBBBB", "s": "AAAAAAACCCCC"}
    rows = [{"x": x, "y": y} for x, labels in mixes.items() for y in labels]
    split = at_the_root(rows, two_groups=True).split(0, 0)
    assert [test.values for test, _ in split] == [("p", "r"), ("q", "s")]


def test_a_rare_value_joins_the_branch_that_suits_it():
    rows = [{"x": x, "y": y} for x, y in ["pA"] * 5 + ["qB"] * 5 + ["rB"]]
    split = at_the_root(rows, min_rows=2, min_branch_rows=2).split(0, 0)
    assert [test.values for test, _ in split] == [("p",), ("q", "r")]


def test_the_penalty_grows_with_the_splits_tried():
    rows = [{"x": n, "few": "ab"[n % 2], "many": f"v{n}", "y": "AB"[n % 2]} for n in range(17)]
    penalty = selection_penalty(at_the_root(rows, two_groups=True))
    assert penalty[0] == pytest.approx(np.array([1.25 * 4, 0, 1.25 * 4 + 9]))


def test_among_very_many_columns_a_few_values_are_penalised_too():
    def penalty_for_values(columns):
        rows = [
            {"few": "abcde"[n % 5], **{f"x{j}": n % 2 for j in range(columns)}, "y": "AB"[n % 2]}
            for n in range(10)
        ]
        few, two, *_ = selection_penalty(at_the_root(rows, two_groups=True))[0]
        return few - two - 1.25 * 2  # less its four places

    assert (penalty_for_values(255), penalty_for_values(256)) == pytest.approx((0, 3))


def test_pooling_values_with_the_same_counts_finds_the_same_groups(monkeypatch):
    pick = random.Random(0)
    drawn = [pick.randrange(1500) for _ in range(6000)]
    rows = [
        {"few": f"f{n % 7}", "x": f"v{n}", "y": pick.choice("AAB" + "B" * (n % 4))} for n in drawn
    ]
    pooled = at_the_root(rows, two_groups=True)
    monkeypatch.setattr("rulegen.learner.trees.splits.MANY_VALUES", 1500)
    plain = at_the_root(rows, two_groups=True)
    assert pooled.gain == pytest.approx(plain.gain)
    for column in (0, 1):
        assert pooled.split(0, column)[0][0] == plain.split(0, column)[0][0]


def test_classes_that_a_node_lacks_change_no_cut():
    rows = [{"x": n, "y": f"class{n // 3}"} for n in range(60)]
    source = MemoryHistograms(table_of(rows, target="y", outcome="classes"))
    objective = source.objective
    [few] = source.histograms([source.root(np.arange(12))])
    candidates = SplitCandidates(few, source.bins, SplitSearch(objective, objective.impurity))
    check(candidates, rows[:12], 12)
