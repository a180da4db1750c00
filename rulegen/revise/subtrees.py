"""Refresh a tree: each node's rival is a subtree that is grown afresh from its rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

from rulegen.learner.counting import part_statistics
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, leaves_of, preorder
from rulegen.learner.trees.monotonic import set_bounds
from rulegen.model.counts import counted_parts
from rulegen.model.history.events import SplitChosen
from rulegen.model.history.log import History
from rulegen.model.rules.tree import Node, NodeSpec, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.revise.trial import Fit, Trial


def refresh_tree(trial: Trial) -> None:
    """Work from the leaves up, so that the smallest change that mends a fault is the one made."""
    cached_skeleton, fit = cache(skeleton_in), trial.all_rows
    tree = fit.approved.tree
    assert tree
    skeleton, pinned = cached_skeleton(fit), _pinned(tree, fit.approved.history)
    leaf_cost, rows_in = fit.learner.cost, fit.learner.objective.rows
    cost: dict[str, float] = {}  # of each node's subtree as it now stands, by id

    def graft(node: Node, rival: GrowingNode, fold: Fit) -> RuleSet:
        if fold is not fit:
            [rival] = _rivals(fold, cached_skeleton(fold), [node])
        return grafted(fold, node.id, rival)

    by_depth = sorted(tree.nodes, key=lambda node: -node.depth)
    for level in (list(nodes) for _, nodes in groupby(by_depth, lambda node: node.depth)):
        for node in level:
            sums = skeleton[node.id].sums
            if node.children:
                cost[node.id] = sum(cost[child.id] for child in node.children)
            else:
                cost[node.id] = leaf_cost(sums) if rows_in(sums) else 0.0
        free = [n for n in level if n.id not in pinned and rows_in(skeleton[n.id].sums)]
        for node, rival in zip(free, _rivals(fit, skeleton, free)):
            # A trial takes time, so it is only for rivals that the learner itself would prefer.
            rival_cost = sum(leaf_cost(leaf.sums) for leaf in leaves_of(rival))
            if rival_cost < cost[node.id] and trial.consider(
                partial(graft, node, rival), node.when
            ):
                cost[node.id] = rival_cost


def _pinned(tree: Tree, history: History) -> set[str]:
    """The ids of the nodes that hold a person's answer, threshold or split, and of all above."""
    moves = {move for rule in tree.rules[len(tree.added) :] for move in history.moves(rule)}
    pinned: set[str] = set()
    for node in reversed(tree.nodes):
        tests = [child.test for child in node.children if child.test]
        if (
            any(child.id in pinned for child in node.children)
            or any(move.placed(test) for test in tests for move in moves)
            or history.find(SplitChosen, node.id)
            or any(rule and history.locks_answer(rule) for rule in (node.spec.rule, node.fallback))
        ):
            pinned.add(node.id)
    return pinned


def skeleton_in(fit: Fit) -> dict[str, GrowingNode]:
    """The approved tree as the learner holds one, with the sums of these rows, by node id."""
    tree = fit.approved.tree
    assert tree
    return skeleton_of(fit.learner.source, tree, [node for node in tree.nodes if node.children])


def skeleton_of(
    source: HistogramSource, tree: Tree, inner_nodes: Sequence[Node]
) -> dict[str, GrowingNode]:
    """Return the root and the children of these nodes, which must be in preorder, by node id."""
    whole = source.objective.whole
    skeleton = {tree.nodes[0].id: GrowingNode(None, None, whole)}
    for node in inner_nodes:
        branches = [(child.test, whole) for child in node.children if child.test]
        skeleton.update(zip((child.id for child in node.children), skeleton[node.id].add(branches)))
    below_root = list(skeleton.values())[1:]
    for growing, sums in zip(below_root, source.sums(below_root) if below_root else ()):
        growing.sums = sums
    for node in inner_nodes if source.constraints.directions else ():
        set_bounds(skeleton[node.id].children, source.objective, source.constraints)
    return skeleton


def _rivals(fit: Fit, skeleton: dict[str, GrowingNode], nodes: Sequence[Node]) -> list[GrowingNode]:
    """Learn a new subtree for each of these nodes, which are all of one depth."""
    learner, tree = fit.learner, fit.rule_set.tree
    assert tree
    rivals = [
        replace(skeleton[node.id], splits=[]) if node.depth else learner.root for node in nodes
    ]
    if any(node.depth for node in nodes):
        learner.algorithm.grow(learner.source, learner.options, *rivals)
    for node, rival in zip(nodes, rivals):
        leaves_elsewhere = tree.nodes[0].leaves - tree.node[node.id].leaves
        most = learner.options.max_rules
        learner.finish(rival, most and max(most - leaves_elsewhere, 1))
    return rivals


def grafted(fit: Fit, node_id: str, subtree: GrowingNode) -> RuleSet:
    """Put a subtree in place of one node, and give its nodes their statistics and answers."""
    rule_set, tree = fit.rule_set, fit.rule_set.tree
    assert tree
    node = tree.node[node_id]
    specs = [NodeSpec(new.depth, new.test, node.then) for new in preorder(subtree)]
    specs[0] = specs[0]._replace(id=node.spec.id)
    draft = rule_set.with_tree(tree.replacing(node, specs), tree.added)
    # Only the rows of that node are counted again, which is much quicker in a large table.
    start = len(tree.added) + tree.nodes.index(node)
    inside, parts = slice(start, start + len(specs)), counted_parts(draft)
    statistics = list(map(draft.statistics, parts))
    statistics[inside] = part_statistics(draft, fit.training_in(node.when))[inside]
    specs = [
        spec._replace(then=fit.answer(part.when, rows))
        for spec, part, rows in zip(specs, parts[inside], statistics[inside])
    ]
    return rule_set.with_tree(tree.replacing(node, specs), tree.added).with_statistics(statistics)
