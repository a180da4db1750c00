"""C4.5's pruning with subtree raising, in which a node's largest branch may take its place."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.learner.data.histograms import HistogramSource, ValueCounts, ValueQuery
from rulegen.learner.data.nodes import GrowingNode, Split, leaves_of, levels
from rulegen.learner.objectives.base import Objective
from rulegen.model.predicates.conditions import Condition

SLACK = 0.1 + 1e-6  # in errors, in favour of the smaller tree, as in J48


def prune_and_raise(root: GrowingNode, source: HistogramSource, min_rows: int) -> None:
    """From the leaves up, make each node a leaf, keep it, or raise its largest branch."""
    objective = source.objective

    def cost(node: GrowingNode) -> float:
        return sum(objective.pessimistic_loss(leaf.sums) for leaf in leaves_of(node))

    todo = levels([root])
    while todo:
        nodes = [node for node in todo.pop() if node.splits]
        largest = [max(reversed(n.children), key=lambda c: objective.rows(c.sums)) for n in nodes]
        raised = []
        for node, graft in zip(nodes, _grafts(nodes, largest, source, min_rows)):
            as_it_stands, as_branch = cost(node), cost(graft)
            if objective.pessimistic_loss(node.sums) <= min(as_it_stands, as_branch) + SLACK:
                node.splits = []
            elif as_branch <= as_it_stands + SLACK:
                node.splits = graft.splits
                for child in node.children:
                    child.parent = node
                raised.append(node)
        if raised:  # they hold more rows now, so they are pruned again
            todo += levels(raised)


def _grafts(
    nodes: Sequence[GrowingNode],
    subtrees: Sequence[GrowingNode],
    source: HistogramSource,
    min_rows: int,
) -> list[GrowingNode]:
    """Copy each subtree, and send all the rows of the matching node down the copy."""
    grafts = [GrowingNode(node.parent, node.test, node.sums, node.depth) for node in nodes]
    level = list(zip(grafts, subtrees))
    while level := [(copy, original) for copy, original in level if original.splits]:
        queries = [ValueQuery(copy, original.children[0].column) for copy, original in level]
        below: list[tuple[GrowingNode, GrowingNode]] = []
        for (copy, original), counts in zip(level, source.value_counts(queries)):
            split = _split_like(original, counts, source.objective, min_rows)
            below += zip(copy.add(split), original.children)
        level = below
    return grafts


def _split_like(
    original: GrowingNode, counts: ValueCounts, objective: Objective, min_rows: int
) -> Split:
    """Repeat the original's split on these counts, with a new branch for each value that it lacks.

    A value with too few rows for a branch of its own joins the largest branch.
    """
    split, unplaced = [], set(range(len(counts.values)))
    for child in original.children:
        assert child.test
        cells = [j for j in unplaced if child.test.passes(counts.values[j])]
        unplaced.difference_update(cells)
        split.append((child.test, counts.sums[:, cells].sum(axis=1)))
    for j in sorted(unplaced):
        values = [] if counts.values[j] is None else [counts.values[j]]
        if objective.support(counts.sums[:, j]) >= min_rows:
            test = Condition.among(original.children[0].column, values, missing=not values)
            split.append((test, counts.sums[:, j]))
        else:
            host = max(range(len(split)), key=lambda k: objective.rows(split[k][1]))
            test, sums = split[host]
            wider = tuple(sorted([*test.values, *values]))
            test = replace(test, values=wider, missing=test.missing or not values)
            split[host] = test, sums + counts.sums[:, j]
    return split
