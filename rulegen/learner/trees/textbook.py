"""ID3, C4.5 and CART, as presets of the one grower."""

import math

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Dataset
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.memory import MemoryHistograms, NodeRows
from rulegen.learner.data.nodes import GrowingNode, leaves_of, preorder
from rulegen.learner.objectives.base import Cost, Objective
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.growth import best_columns, grow
from rulegen.learner.trees.pruning import prune
from rulegen.learner.trees.raising import prune_and_raise
from rulegen.options import LearnOptions
from rulegen.table.features import Table

TOLERANCE = 1e-6  # Weka's, in comparing gains
FOLDS = 10


def _grow_by_gain(
    source: HistogramSource,
    search: SplitSearch,
    options: LearnOptions,
    no_gain: float,
    *roots: GrowingNode,
) -> GrowingNode:
    def choose(candidates: SplitCandidates) -> list[tuple[int, int]]:
        gain = candidates.gain / candidates.size[:, None]
        useful = (gain > no_gain) & (gain >= (options.min_gain or 0))
        return best_columns(np.where(useful, gain, -np.inf), 1e-10)

    return grow(source, search, choose, options.max_depth, roots)


def _limit_leaves(root: GrowingNode, cost: Cost, max_rules: int | None) -> None:
    if max_rules and len(leaves_of(root)) > max_rules:
        prune(root, cost, max_rules)


def id3_search(objective: Objective, options: LearnOptions) -> SplitSearch:
    rows = options.min_leaf or 1
    return SplitSearch(
        objective, objective.impurity, missing_branch_penalty=0, min_rows=rows, min_branch_rows=rows
    )


def grow_id3(source: HistogramSource, options: LearnOptions, *roots: GrowingNode) -> GrowingNode:
    return _grow_by_gain(source, id3_search(source.objective, options), options, TOLERANCE, *roots)


def prune_id3(
    root: GrowingNode, source: HistogramSource, options: LearnOptions, cost: Cost
) -> None:
    _limit_leaves(root, cost, options.max_rules)


def grow_c45(source: HistogramSource, options: LearnOptions, *roots: GrowingNode) -> GrowingNode:
    """Grow as Weka's J48 does, with that program's constants."""
    objective = source.objective
    all_rows = objective.rows(objective.whole)

    def min_rows_at_cut(sums: Array) -> Array:
        tenth_of_a_class = 0.1 * objective.rows(sums) / len(objective.outcome.classes)
        rows: Array = np.minimum(tenth_of_a_class, 25) - TOLERANCE
        return rows

    search = SplitSearch(
        objective,
        objective.impurity,
        missing_branch_penalty=math.log2(all_rows),
        min_rows=options.min_leaf or 2,
        min_branch_rows=options.min_leaf or 1,
        min_rows_at_cut=min_rows_at_cut,
        min_gap=1e-5,
    )
    # A column with very many values would lift the mean gain above every other's.
    in_mean = np.array([b.column.is_ordered or len(b) < 0.3 * all_rows for b in source.bins], bool)
    in_mean |= not in_mean.any()

    def choose(candidates: SplitCandidates) -> list[tuple[int, int]]:
        """Choose the highest gain ratio among the columns with at least the mean gain."""
        rows = candidates.size[:, None]
        gain = (candidates.gain - np.log2(candidates.tried) * candidates.bit[:, None]) / rows
        valid = np.isfinite(gain) & (~candidates.ordered | (gain > TOLERANCE))
        voters = (valid & in_mean).sum(axis=1, keepdims=True)
        mean = np.where(valid & in_mean, gain, 0).sum(axis=1, keepdims=True) / np.maximum(voters, 1)
        ratio = gain * rows / np.maximum(candidates.split_entropy, TOLERANCE)
        good = valid & (voters > 0) & (gain >= np.maximum(mean - 1e-3, options.min_gain or 0))
        return best_columns(np.where(good & (ratio > TOLERANCE), ratio, -np.inf), TOLERANCE)

    return grow(source, search, choose, options.max_depth, roots)


def prune_c45(
    root: GrowingNode, source: HistogramSource, options: LearnOptions, cost: Cost
) -> None:
    prune(root, source.objective.loss)  # subtrees that get no more rows right than a leaf
    prune_and_raise(root, source, options.min_leaf or 1)
    _limit_leaves(root, cost, options.max_rules)


def grow_cart(source: HistogramSource, options: LearnOptions, *roots: GrowingNode) -> GrowingNode:
    objective, rows = source.objective, options.min_leaf or source.objective.min_rows
    search = SplitSearch(objective, objective.cart_impurity, two_groups=True, min_rows=rows)
    return _grow_by_gain(source, search, options, 1e-12, *roots)


def cart_cost(objective: Objective, dataset: Dataset, options: LearnOptions) -> Cost:
    sample = dataset.sample()
    alpha = cart_alpha(sample, options) * int(objective.rows(objective.whole)) / len(sample)
    return lambda sums: float(objective.loss(sums)) + alpha


def prune_cart(
    root: GrowingNode, source: HistogramSource, options: LearnOptions, cost: Cost
) -> None:
    prune(root, cost, options.max_rules)


def cart_alpha(table: Table, options: LearnOptions) -> float:
    """Cross-validate the cost-complexity parameter, in errors per leaf. Ties go to the highest."""
    # Next to nothing, then from half an error up to half the table, in steps of a quarter.
    alphas = np.append(1e-6, 0.5 * 1.25 ** np.arange(math.log(len(table), 1.25)))
    losses = np.zeros(len(alphas))
    if len(table) > 1:
        source = MemoryHistograms(table)
        for held_out in table.fold_rows(min(FOLDS, len(table))):
            root = source.root(np.delete(np.arange(len(table)), held_out))
            grow_cart(source, options, root)
            losses += _loss_by_alpha(root, source.objective, alphas, table, held_out)
    return float(alphas[np.flatnonzero(losses <= losses.min() + 1e-9)[-1]])


def _loss_by_alpha(
    root: GrowingNode, objective: Objective, alphas: Array, table: Table, held_out: Array
) -> Array:
    """Prune at every alpha at once, and return each pruned tree's loss on the held-out rows."""
    nodes, rows_of = list(preorder(root)), NodeRows(table)
    rows_of.of_root[root] = held_out
    sums = {node: table.response.sums(rows_of(node)) for node in nodes}

    def missed(answering: GrowingNode, reached: GrowingNode) -> float:
        return objective.loss_on(answering.sums, sums[reached])

    # For the best subtree at each node and alpha: its training cost, and its held-out loss.
    cost: dict[GrowingNode, Array] = {}
    loss: dict[GrowingNode, Array] = {}
    for node in reversed(nodes):
        cost[node] = objective.loss(node.sums) + alphas
        loss[node] = np.full(len(alphas), missed(node, node))
        if node.children:
            split_cost = sum(cost.pop(child) for child in node.children)
            # Rows that fit no branch keep this node's answer.
            change = sum(loss.pop(child) - missed(node, child) for child in node.children)
            loss[node] = np.where(split_cost < cost[node], loss[node] + change, loss[node])
            cost[node] = np.minimum(split_cost, cost[node])
    return loss[root]
