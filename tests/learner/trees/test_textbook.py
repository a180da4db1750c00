"""The pruning of C4.5 and CART, beside plain versions that work on rows."""

import math
import random
from collections import Counter

import pytest
from helpers import table_of

import rulegen
from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.data.nodes import leaves_of
from rulegen.learner.objectives.impurity import errors, pessimistic_errors
from rulegen.learner.trees import textbook
from rulegen.learner.trees.pruning import prune
from rulegen.options import LearnOptions

OPTIONS = LearnOptions()


def noisy(seed, count=200):
    pick = random.Random(seed)
    rows = [{name: float(pick.randrange(8)) for name in "abc"} for _ in range(count)]
    return [r | {"y": "AB"[(r["a"] + r["b"] > 7) ^ (pick.random() < 0.15)]} for r in rows]


def nested(node):
    return [(child.test, nested(child)) for child in node.children]


def passing(test, rows):
    return [row for row in rows if test.passes(row[test.column])]


def cost(tree, rows):
    if tree:
        return sum(cost(below, passing(test, rows)) for test, below in tree)
    right = max(Counter(row["y"] for row in rows).values())
    return pessimistic_errors(len(rows) - right, len(rows))


def plainly_pruned(tree, rows, raised):
    if not tree:
        return tree
    tree = [(test, plainly_pruned(below, passing(test, rows), raised)) for test, below in tree]
    _, largest = max(reversed(tree), key=lambda branch: len(passing(branch[0], rows)))
    if cost([], rows) <= min(cost(tree, rows), cost(largest, rows)) + 0.1:
        return []
    if cost(largest, rows) <= cost(tree, rows) + 0.1:
        raised.append(largest)
        return plainly_pruned(largest, rows, raised)
    return tree


def test_c45_prunes_and_raises_as_the_recursive_version_does():
    raised = []
    for seed in range(25):
        table = table_of(rows := noisy(seed))
        source = MemoryHistograms(table)
        root, unpruned = (textbook.grow_c45(source, OPTIONS) for _ in range(2))
        prune(unpruned, errors)
        textbook.prune_c45(root, source, OPTIONS, source.objective.pessimistic_loss)
        assert nested(root) == plainly_pruned(nested(unpruned), rows, raised)
    assert len(raised) > 3


def pruned_cart(table, price):
    root = textbook.grow_cart(MemoryHistograms(table), OPTIONS)
    prune(root, lambda sums: errors(sums) + price)
    return root


def held_out_errors(root, table):
    wrong = 0
    for *cells, label in zip(*(f.cells() for f in table.features), table.response.labels):
        node, row = root, dict(zip(table.feature, cells))
        while node.children:
            [node] = (c for c in node.children if c.test.passes(row[c.column]))
        wrong += node.sums.argmax() != label
    return wrong


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.sweep
def test_cart_keeps_the_tree_that_cross_validates_best(seed):
    table = table_of(rows := noisy(seed, 80))
    prices = [1e-6, *(0.5 * 1.25**n for n in range(math.ceil(math.log(80, 1.25))))]
    folds = list(table.folds(10))
    wrong = {p: sum(held_out_errors(pruned_cart(a, p), b) for a, b in folds) for p in prices}
    best = max(price for price in prices if wrong[price] == min(wrong.values()))
    assert textbook.cart_alpha(table, OPTIONS) == pytest.approx(best)
    size = len(rulegen.learn(rows, algorithm="cart").rules)
    assert (
        1 < size == len(leaves_of(pruned_cart(table, best))) < len(leaves_of(pruned_cart(table, 0)))
    )


def test_raising_makes_no_rule_under_min_leaf():
    for seed in range(60):
        pick = random.Random(seed)
        rows = [
            row | {"b": None if pick.random() < 0.02 else row["b"], "c": f"v{row['c'] ** 2 // 9}"}
            for row in noisy(seed, 150)
        ]
        assert min(r.rows for r in rulegen.learn(rows, algorithm="c45", min_leaf=4).rules) >= 4


def test_min_leaf_may_be_a_share():
    assert (
        rulegen.learn(noisy(0), min_leaf="7%").rules == rulegen.learn(noisy(0), min_leaf=14).rules
    )
