"""ID3, C4.5 and CART, as presets of the one grower."""

import math

import numpy as np

from rulegen.data import scoring
from rulegen.data.raw import Array
from rulegen.data.table import Table
from rulegen.learner.counter import Branch, Counter, Tally, levels
from rulegen.learner.criteria import errors, gini, pessimistic
from rulegen.learner.grow import Choice, chosen, grow
from rulegen.learner.memory import MemoryCounter
from rulegen.learner.options import Options
from rulegen.learner.prune import Cost, prune
from rulegen.learner.raising import prune_and_raise
from rulegen.learner.splits import Offers, Search

TOLERANCE = 1e-6
FOLDS = 10


def _by_gain(counter: Counter, search: Search, options: Options, tolerance: float) -> Branch:
    def choose(tally: Tally) -> list[Choice]:
        offers = Offers(tally, counter.domains, search)
        gain = offers.gain / offers.rows[:, None]
        useful = (gain > tolerance) & (gain >= (options.min_gain or 0))
        return chosen(offers, np.where(useful, gain, -np.inf), 1e-10)

    return grow(counter, choose, options.max_depth)


def id3_search(options: Options) -> Search:
    return Search(apart=0.0, least=options.min_leaf or 1, floor=options.min_leaf or 1)


def id3(counter: Counter, options: Options) -> Branch:
    return _by_gain(counter, id3_search(options), options, TOLERANCE)


def c45(counter: Counter, options: Options) -> Branch:
    """As Weka's J48 grows it."""
    least, all_rows = options.min_leaf or 2, counter.totals.sum()
    search = Search(
        apart=math.log2(all_rows),
        least=least,
        floor=options.min_leaf or 1,
        least_at_cut=lambda totals: (
            np.minimum(0.1 * totals.sum(axis=0) / len(totals), 25) - TOLERANCE
        ),
        closest=1e-5,
    )
    ordered = np.array([domain.ordered for domain in counter.domains])
    in_mean = ordered | np.array([len(domain.low) < 0.3 * all_rows for domain in counter.domains])
    in_mean |= not in_mean.any()

    def choose(tally: Tally) -> list[Choice]:
        offers = Offers(tally, counter.domains, search)
        rows = offers.rows[:, None]
        gain = (offers.gain - np.log2(offers.tried)) / rows
        valid = np.isfinite(gain) & (~ordered | (gain > TOLERANCE))
        voters = (valid & in_mean).sum(axis=1, keepdims=True)
        mean = np.where(valid & in_mean, gain, 0).sum(axis=1, keepdims=True) / np.maximum(voters, 1)
        ratio = gain * rows / np.maximum(offers.spread, TOLERANCE)
        good = valid & (voters > 0) & (gain >= np.maximum(mean - 1e-3, options.min_gain or 0))
        return chosen(offers, np.where(good & (ratio > TOLERANCE), ratio, -np.inf), TOLERANCE)

    return grow(counter, choose, options.max_depth)


def prune_c45(root: Branch, counter: Counter) -> Cost:
    prune(root, errors)
    prune_and_raise(root, counter, pessimistic)
    return pessimistic


def cart(counter: Counter, options: Options) -> Branch:
    return _by_gain(
        counter, Search(gini, grouped=True, least=options.min_leaf or 1), options, 1e-12
    )


def cart_cost(table: Table, all_rows: int, options: Options) -> Cost:
    """Errors plus the charge for a leaf that cross-validates best, the highest in a tie."""
    charges = np.append(1e-6, 0.5 * 1.25 ** np.arange(math.log(len(table), 1.25)))
    folds = min(FOLDS, len(table))
    fold, wrong = table.folds(folds), np.zeros(len(charges))
    for k in range(folds if folds > 1 else 0):
        root = cart(MemoryCounter(table.take(np.flatnonzero(fold != k))), options)
        wrong += _errors_by_charge(root, charges, table, np.flatnonzero(fold == k))
    best = np.flatnonzero(wrong == wrong.min())
    charge = float(charges[best[-1]]) * all_rows / len(table)
    return lambda counts: float(errors(counts)) + charge


def _errors_by_charge(root: Branch, charges: Array, table: Table, held: Array) -> Array:
    """Prune at every charge at once, and count the errors of each tree on the held-out rows."""
    nodes = [node for level in levels([root]) for node in level]
    rows = {root: held}
    for node in nodes[1:]:
        assert node.parent and node.test
        rows[node] = scoring.passing(table.feature, [node.test], rows[node.parent])
    cost: dict[Branch, Array] = {}
    wrong: dict[Branch, Array] = {}
    for node in reversed(nodes):
        label = node.counts.argmax()

        def missed(reached: Branch) -> int:
            return int(np.count_nonzero(table.labels[rows[reached]] != label))  # noqa: B023

        cost[node], wrong[node] = errors(node.counts) + charges, np.full(len(charges), missed(node))
        if node.children:
            split = sum(cost.pop(child) for child in node.children)
            below = wrong[node] + sum(wrong.pop(child) - missed(child) for child in node.children)
            wrong[node] = np.where(split < cost[node], below, wrong[node])
            cost[node] = np.minimum(split, cost[node])
    return wrong[root]
