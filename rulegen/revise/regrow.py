"""Which parts of an approved tree or list the new rows show a better structure for.

The old rules meet these rows for the first time, so their loss is taken as it is. New rules were
fitted to them, so they pay their pessimistic loss, and a margin for the approval that is lost.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.dataset import Dataset
from rulegen.learner.histograms import HistogramSource
from rulegen.learner.induction import learn
from rulegen.learner.memory import MemoryHistograms
from rulegen.learner.nodes import GrowingNode, leaves_of, levels, preorder
from rulegen.learner.objectives import Objective
from rulegen.learner.trees.auto import HANDFUL, leaf_cost
from rulegen.learner.trees.bounds import set_bounds
from rulegen.learner.trees.pruning import collapse, prune
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.model.rules import Rule
from rulegen.model.tree import Node, NodeSpec, Tree
from rulegen.options import LearnOptions
from rulegen.scoring.matches import passing

# What a change must gain, besides. Between classes, a subtree must put right this share of the
# rows whose rules it replaces, and a whole list that share. Between segments it is in bits.
SUBTREE_SHARE, LIST_SHARE, MARGIN_BITS = 0.02, 0.04, 5.0
UNDECIDED = ""  # the answer of a new rule, until its rows are counted


def _fit(objective: Objective, sums: Array) -> float:
    if not objective.rows(sums):
        return 0.0
    return float(objective.impurity(sums) if objective.segments else objective.loss(sums))


def _margin(objective: Objective, sums: Array, errors: float) -> float:
    return MARGIN_BITS * float(objective.bit(sums)) if objective.segments else errors


def regrown_tree(tree: Tree, dataset: Dataset, options: LearnOptions) -> list[NodeSpec]:
    algorithm = find_algorithm(options.algorithm)
    source = dataset.source(algorithm.binned)
    objective = source.objective
    options = options.for_table(int(objective.rows(objective.whole)))
    root, old = _skeleton(tree, source)

    # Each node's rival: a subtree grown afresh from its rows.
    rivals: dict[GrowingNode, GrowingNode] = {}
    for level in levels([root]):
        copies = {
            n: replace(n, splits=[])
            for n in level
            if objective.rows(n.sums) and not _is_edited(old[n])
        }
        if copies:
            algorithm.grow(source, options, *copies.values())
        rivals |= copies
    segment_cost = objective.segment_cost()
    cost = segment_cost or leaf_cost(rivals.get(root) or algorithm.grow(source, options), objective)
    for rival in rivals.values():
        prune(rival, cost, options.max_rules)
        collapse(rival, objective)
    # Between classes, pruning has made each leaf earn its charge, and the old ones pay none.
    cost = segment_cost or objective.pessimistic_loss

    caution = 1.0
    while True:
        winners = _winners(root, rivals, objective, cost, caution)
        nodes = list(preorder(root, {n: [] if n in winners else n.children for n in old}))
        size = sum(len(leaves_of(winners[n])) if n in winners else not n.children for n in nodes)
        if size <= max(options.max_rules or size, tree.nodes[0].leaves):
            break
        caution *= 1.5
    specs = []
    whole_numbers = {p.column.name for p in dataset.profiles if p.span is not None}
    for node in nodes:
        if node not in winners:
            specs.append(old[node].spec)
            continue
        if algorithm.rounds:
            round_thresholds(
                winners[node],
                source,
                whole_numbers,
                options.min_leaf or max(objective.min_rows, HANDFUL),
            )
        specs += (NodeSpec(own.depth, own.test, UNDECIDED, None) for own in preorder(winners[node]))
    return specs


def _is_edited(node: Node) -> bool:
    """Whether it holds a rule that a person changed."""
    todo = [node]
    while todo:
        own = todo.pop()
        if own.rule.edited:
            return True
        todo += own.children
    return False


def _skeleton(tree: Tree, source: HistogramSource) -> tuple[GrowingNode, dict[GrowingNode, Node]]:
    """The old tree with the new rows' sums."""
    root = GrowingNode(None, None, source.objective.whole)
    old, todo = {root: tree.nodes[0]}, [root]
    while todo:
        if children := old[node := todo.pop()].children:
            todo += node.add([(child.test, root.sums) for child in children if child.test])
            old.update(zip(node.children, children))
    for node, sums in zip(old, source.sums(list(old))):
        node.sums = sums
    for node in preorder(root):
        if node.children and source.constraints.directions:
            set_bounds(node.children, source.objective, source.constraints)
    return root, old


def _winners(
    root: GrowingNode,
    rivals: dict[GrowingNode, GrowingNode],
    objective: Objective,
    cost: Callable[[Array], float],
    caution: float,
) -> dict[GrowingNode, GrowingNode]:
    """From the leaves up, so that the smallest change that mends a fault is the one made."""
    best: dict[GrowingNode, float] = {}
    winners = {}
    for node in reversed(list(preorder(root))):
        stopped = node.sums - sum(child.sums for child in node.children)
        best[node] = _fit(objective, stopped) + sum(best[child] for child in node.children)
        if (rival := rivals.get(node)) and rival.splits:
            new = sum(cost(leaf.sums) for leaf in leaves_of(rival))
            # One row's error is allowed for, as the old rules' loss is subject to chance too.
            errors = caution * SUBTREE_SHARE * objective.size(node.sums) - objective.bit(node.sums)
            new += _margin(objective, node.sums, errors) * (caution if objective.segments else 1)
            if new < best[node]:
                best[node], winners[node] = new, rival
    return winners


def regrown_list(rules: list[Rule], dataset: Dataset, options: LearnOptions) -> list[Rule]:
    """The last is the default. Rules of a list learned afresh join it, or take its place.

    Nothing goes above a rule that a person changed, as that would change what it answers.
    """
    table = dataset.sample()
    objective = MemoryHistograms(table).objective
    fresh = [Rule("", rule.when, UNDECIDED, None) for rule in learn(dataset, options).all_rules]
    rows = {
        rule.when: passing(table.feature, rule.when, np.arange(len(table)))
        for rule in rules + fresh
    }
    fixed = max((j + 1 for j, rule in enumerate(rules[:-1]) if rule.edited), default=0)

    def reached(trial: list[Rule]) -> list[Array]:
        free, found = np.ones(len(table), dtype=bool), []
        for rule in trial:
            found.append(table.response.sums(rows[rule.when][free[rows[rule.when]]]))
            free[rows[rule.when]] = False
        return found

    fit = sum(_fit(objective, sums) for sums in reached(rules))
    charge = float(objective.leaf_charge(sum(objective.noise(own) for own in reached(fresh))))
    cost = objective.segment_cost() or (lambda sums: objective.pessimistic_loss(sums) + charge)
    whole = objective.whole
    to_join = _margin(objective, whole, 0)  # between classes, a rule's charge is its margin
    to_replace = _margin(objective, whole, LIST_SHARE * float(objective.size(whole)))
    min_rows = options.for_table(len(table)).min_leaf or objective.min_rows

    def price(trial: list[Rule]) -> float:
        pairs = list(zip(trial, reached(trial)))
        too_long = len(trial) > max(options.max_rules or len(trial), len(rules))
        if too_long or any(not rule.id and objective.rows(sums) < min_rows for rule, sums in pairs):
            return math.inf
        return sum(_fit(objective, sums) if rule.id else cost(sums) for rule, sums in pairs)

    best, lowest = rules, fit
    while fresh[:-1]:
        trials = [
            [*best[:j], rule, *best[j:]] for rule in fresh[:-1] for j in {fixed, len(best) - 1}
        ]
        own, trial = min(((price(trial), trial) for trial in trials), key=lambda pair: pair[0])
        if own + to_join >= lowest:
            break
        best, lowest = trial, own
    afresh = [*rules[:fixed], *fresh[:-1], rules[-1]]
    return afresh if price(afresh) + to_replace < lowest else best
