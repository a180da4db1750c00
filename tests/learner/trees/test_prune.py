"""Pruning, beside listing every tree that could be kept."""

import itertools
import random

import numpy as np
import pytest

from rulegen.learner.data.nodes import GrowingNode, leaves_of
from rulegen.learner.objectives.impurity import errors, pessimistic_errors
from rulegen.learner.trees.pruning import prune
from rulegen.model.predicates.conditions import Condition


def tree_with_alternatives(seed):
    draw, pick = np.random.default_rng(seed), random.Random(seed)
    todo = [root := GrowingNode(None, None, np.array([60, 50]))]
    while todo:
        node = todo.pop()
        for _ in range(pick.choice([1, 1, 2]) if node.depth < 3 - seed % 2 else 0):
            ways = 2 + seed % 2
            parts = np.array([draw.multinomial(n, draw.dirichlet([1] * ways)) for n in node.sums])
            todo += node.add([(Condition("x"), sums) for sums in parts.T])
    return root


def cost(sums):
    return errors(sums) + 0.7


def all_prunings(node):
    """The cost and the number of leaves of each."""
    prunings = {(cost(node.sums), 1)}
    for split in node.splits:
        for parts in itertools.product(*map(all_prunings, split)):
            prunings.add(tuple(map(sum, zip(*parts))))
    return prunings


@pytest.mark.parametrize("seed", range(12))
def test_the_cheapest_tree_of_each_size(seed):
    possible = all_prunings(tree_with_alternatives(seed))
    for most in (1, 2, 3, 5, 100):
        prune(root := tree_with_alternatives(seed), cost, most)
        leaves = leaves_of(root)
        assert len(leaves) <= most
        best = min(total for total, size in possible if size <= most)
        assert sum(cost(leaf.sums) for leaf in leaves) == pytest.approx(best)


def test_pessimistic_errors_are_those_of_quinlans_example():
    """C4.5: Programs for Machine Learning, chapter 4, has 0.206, 0.143 and 0.750."""
    rates = [pessimistic_errors(0, rows) / rows for rows in (6, 9, 1)]
    assert rates == pytest.approx([0.206, 0.143, 0.750], abs=5e-4)
    assert 1 < pessimistic_errors(1, 16) < pessimistic_errors(2, 16) < 16
