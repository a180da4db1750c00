"""Refresh a tree: each node's rival is a subtree that is grown afresh from its rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from rulegen.learner.data.nodes import GrowingNode, leaves_of, levels, preorder
from rulegen.learner.trees.bounds import set_bounds
from rulegen.model.rules.tree import Node, NodeSpec, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.revise.trial import Fit, Trial
from rulegen.scoring.recount import counted

Path = tuple[int, ...]  # the branch that is taken at each depth


def refresh_tree(tree: Tree, trial: Trial) -> None:
    """From the leaves up, so that the smallest change that mends a fault is the one made."""
    skeleton_of, fit = cache(skeleton_in), trial.all_rows
    skeleton, pinned = skeleton_of(fit), _pinned(tree)
    paths = {node: path for path, node in skeleton.items()}
    cost: dict[GrowingNode, float] = {}

    def graft(path: Path, rival: GrowingNode, own: Fit) -> RuleSet:
        return grafted(
            own, path, rival if own is fit else _rivals(own, skeleton_of(own), [path])[0]
        )

    for level in reversed(levels([skeleton[()]])):
        for node in level:
            own = fit.cost(node.sums) if fit.learner.objective.rows(node.sums) else 0.0
            cost[node] = sum(cost[child] for child in node.children) if node.children else own
        open_paths = [
            path
            for node in level
            if (path := paths[node]) not in pinned and fit.learner.objective.rows(node.sums)
        ]
        for path, rival in zip(open_paths, _rivals(fit, skeleton, open_paths)):
            # A trial takes time, so it is for rivals that the learner itself would prefer.
            own = sum(fit.cost(leaf.sums) for leaf in leaves_of(rival))
            if own < cost[skeleton[path]] and trial.consider(
                partial(graft, path, rival), node_at(tree, path).when
            ):
                cost[skeleton[path]] = own


def node_at(tree: Tree | None, path: Path) -> Node:
    assert tree
    node = tree.nodes[0]
    for branch in path:
        node = node.children[branch]
    return node


def _pinned(tree: Tree) -> set[Path]:
    """The nodes that hold a person's answer, threshold or split, and all above them."""
    moves = {move for rule in tree.rules[len(tree.added) :] for move in rule.moves}
    pinned: set[Path] = set()
    todo: list[tuple[Path, Node]] = [((), tree.nodes[0])]
    while todo:
        path, node = todo.pop()
        todo += [((*path, j), child) for j, child in enumerate(node.children)]
        moved = any(m.placed(child.test) for child in node.children if child.test for m in moves)
        if (
            moved
            or node.steered
            or any(rule and rule.is_decided for rule in (node.spec.rule, node.fallback))
        ):
            pinned.update(path[:depth] for depth in range(len(path) + 1))
    return pinned


def skeleton_in(fit: Fit) -> dict[Path, GrowingNode]:
    """The approved tree, with the sums of these rows."""
    source = fit.learner.source
    found: dict[Path, GrowingNode] = {(): GrowingNode(None, None, source.objective.whole)}
    todo: list[Path] = [()]
    while todo:
        path = todo.pop()
        split = [
            (c.test, source.objective.whole)
            for c in node_at(fit.approved.tree, path).children
            if c.test
        ]
        for j, child in enumerate(found[path].add(split) if split else ()):
            found[*path, j] = child
            todo.append((*path, j))
    for node, sums in zip(found.values(), source.sums(list(found.values()))):
        node.sums = sums
    for node in preorder(found[()]):
        if node.children and source.constraints.directions:
            set_bounds(node.children, source.objective, source.constraints)
    return found


def _rivals(
    fit: Fit, skeleton: dict[Path, GrowingNode], paths: Sequence[Path]
) -> list[GrowingNode]:
    """For nodes of one depth."""
    learner, tree = fit.learner, fit.rule_set.tree
    rivals = [replace(skeleton[path], splits=[]) if path else learner.root for path in paths]
    if any(paths):
        learner.algorithm.grow(learner.source, learner.options, *rivals)
    for path, rival in zip(paths, rivals):
        elsewhere, most = (
            node_at(tree, ()).leaves - node_at(tree, path).leaves,
            learner.options.max_rules,
        )
        learner.finish(rival, most and max(most - elsewhere, 1))
    return rivals


def grafted(fit: Fit, path: Path, rival: GrowingNode) -> RuleSet:
    rule_set, tree = fit.rule_set, fit.rule_set.tree
    assert tree
    node, specs = node_at(tree, path), [own.spec for own in tree.nodes]
    start = next(j for j, own in enumerate(tree.nodes) if own is node)
    new = [NodeSpec(own.depth, own.test, node.then, None) for own in preorder(rival)]
    specs[start : start + len(list(node.below()))] = new
    rows = fit.training_in(node.when)
    draft = counted(rule_set.with_tree(specs, tree.added), rows.tally).tree
    assert draft
    for j, own in enumerate(draft.nodes[start : start + len(new)], start):
        specs[j] = specs[j]._replace(then=fit.answer(own.when, own.evidence), evidence=own.evidence)
    return rule_set.with_tree(specs, tree.added)
