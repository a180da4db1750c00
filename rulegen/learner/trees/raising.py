"""C4.5's pruning, in which a node's largest branch may take its place."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.learner.data.histograms import HistogramSource, ValueCounts, ValueQuery
from rulegen.learner.data.nodes import GrowingNode, Split, leaves_of, levels
from rulegen.learner.objectives.base import Objective
from rulegen.model.predicates.conditions import Condition

SLACK = 0.1 + 1e-6  # in errors, in favour of the smaller tree, as in J48


def prune_and_raise(root: GrowingNode, source: HistogramSource, min_rows: int) -> None:
    """From the leaves up, each node becomes the cheapest of: a leaf, itself, its largest branch."""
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
    models: Sequence[GrowingNode],
    source: HistogramSource,
    min_rows: int,
) -> list[GrowingNode]:
    """A copy of each model's subtree that holds all the rows of its node."""
    grafts = [GrowingNode(node.parent, node.test, node.sums, node.depth) for node in nodes]
    level = list(zip(grafts, models))
    while level := [(copy, model) for copy, model in level if model.splits]:
        queries = [ValueQuery(copy, model.children[0].column) for copy, model in level]
        below: list[tuple[GrowingNode, GrowingNode]] = []
        for (copy, model), found in zip(level, source.value_counts(queries)):
            split = _split_like(model, found, source.objective, min_rows)
            below += zip(copy.add(split), model.children)
        level = below
    return grafts


def _split_like(
    model: GrowingNode, found: ValueCounts, objective: Objective, min_rows: int
) -> Split:
    """The model's branches, and a new one for each value that fits none of them.

    A value with too few rows for that joins the largest.
    """
    split, unplaced = [], set(range(len(found.values)))
    for child in model.children:
        assert child.test
        cells = [j for j in unplaced if child.test.passes(found.values[j])]
        unplaced.difference_update(cells)
        split.append((child.test, found.sums[:, cells].sum(axis=1)))
    for j in sorted(unplaced):
        values = [] if found.values[j] is None else [found.values[j]]
        if objective.support(found.sums[:, j]) >= min_rows:
            test = Condition.among(model.children[0].column, values, missing=not values)
            split.append((test, found.sums[:, j]))
        else:
            host = max(range(len(split)), key=lambda k: objective.rows(split[k][1]))
            test, sums = split[host]
            wider = tuple(sorted([*test.values, *values]))
            test = replace(test, values=wider, missing=test.missing or not values)
            split[host] = test, sums + found.sums[:, j]
    return split
