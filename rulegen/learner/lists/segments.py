"""Turn a tree of rates or means into an ordered list, highest first."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulegen.learner.data.dataset import Dataset
from rulegen.learner.lists.search import Line
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.constraints import Constraints
from rulegen.model.rules.tree import Node, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import passing


def ranked_segments(dataset: Dataset, rule_set: RuleSet, constraints: Constraints) -> list[Line]:
    """Rank a tree's leaves, and drop the conditions that earlier rules make redundant.

    Redundancy is judged on the table's rows. A monotonic constraint must hold for unseen rows as
    well, so with one it is judged on all possible rows.
    """
    assert rule_set.tree
    paths = (
        _paths_for_all_rows(rule_set.tree, rule_set.rows)
        if constraints.directions
        else [r.when for r in rule_set.rules]
    )
    levels = [rule_set.outcome.level(rule_set.counts.statistics[r.id]) for r in rule_set.rules]
    table, space = dataset.sample(), Space(rule_set.columns)
    unanswered = np.arange(len(table))
    lines: list[Line] = []

    def needless(test: Condition, rest: Line) -> bool:
        if constraints.directions:
            added = (space.meet({}, [*rest, side]) for side in test.opposites())
            return not any(
                box is not None and next(space.outside(box, lines), None) is not None
                for box in added
            )
        return 0 < len(matched) == len(passing(table.feature, rest, unanswered))

    for _, when in sorted(zip(levels, paths), key=lambda pair: -pair[0]):
        matched = passing(table.feature, when, unanswered)
        for test in when:
            rest = tuple(other for other in when if other is not test)
            if rest and test.column != constraints.first and needless(test, rest):
                when = rest
        lines.append(when)
        unanswered = np.setdiff1d(unanswered, matched, assume_unique=True)
    return lines


def _paths_for_all_rows(tree: Tree, rows_of: Callable[[Node], int]) -> list[Line]:
    """Return leaf paths that cover every row: what fits neither branch joins the larger one."""
    paths = {id(tree.nodes[0]): Line()}
    for node in tree.nodes:
        for child in node.children:
            [other] = (sibling for sibling in node.children if sibling is not child)
            assert child.test and other.test
            test = child.test
            if child is max(node.children, key=rows_of):
                [test] = (
                    [replace(test, missing=not other.test.missing)]
                    if test.bounded
                    else other.test.opposites()
                )
            paths[id(child)] = merge([*paths[id(node)], test])
    return [paths[id(node)] for node in tree.nodes if not node.children]
