"""Move each threshold of a pruned tree to the roundest number that the data cannot tell from it.

The round numbers near a threshold cut its node's rows into bands. Each band is sent down copies of
both subtrees, which shows what every leaf would gain or lose if the band changed sides.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, leaves_of, preorder
from rulegen.learner.objectives.base import Objective
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import rounder

UNCOUNTED = np.zeros(0)  # stands for the sums of a copy until the source has counted them


@dataclass
class Band:
    """The rows of a node that lie between two candidate thresholds."""

    low: Any
    high: Any
    copies: dict[GrowingNode, GrowingNode]  # by the leaf of either subtree that they copy


def round_thresholds(
    root: GrowingNode, source: HistogramSource, whole_numbers: Collection[str], min_rows: int
) -> None:
    """Round in place, a level at a time, since a move changes the rows of the nodes below."""
    level = [root]
    while level:
        trials = {}
        for node in level:
            if node.children and (test := node.children[0].test) and test.bounded:
                cuts = rounder(test.up_to, test.column in whole_numbers)
                if cuts and cuts[0][1] != test.up_to:
                    trials[node] = cuts, list(_bands(node, test, cuts))
        copies = [copy for _, bands in trials.values() for b in bands for copy in b.copies.values()]
        sums = dict(zip(copies, source.sums(copies))) if copies else {}
        for node, (candidates, bands) in trials.items():
            for _, cut in candidates:
                if _move_if_as_good(node, cut, bands, sums, source.objective, min_rows):
                    break
        level = [child for node in level for child in node.children]


def _bands(node: GrowingNode, test: Condition, cuts: list[tuple[int, Any]]) -> Iterator[Band]:
    """Yield the bands between candidate thresholds, each with a copy of both subtrees."""
    edges = sorted({test.up_to, *(cut for _, cut in cuts)})
    near = Condition(test.column, above=edges[0], up_to=edges[-1])
    window = GrowingNode(node, near, UNCOUNTED, node.depth + 1)
    tests = [replace(near, above=low, up_to=high) for low, high in pairwise(edges)]
    band_roots = [window.add([(band, UNCOUNTED) for band in tests]) for _ in node.children]
    for band, *tops in zip(tests, *band_roots):
        copies = {}
        todo = list(zip(node.children, tops))
        while todo:
            original, copy = todo.pop()
            if original.children:
                split = [(child.test, UNCOUNTED) for child in original.children if child.test]
                todo += zip(original.children, copy.add(split))
            else:
                copies[original] = copy
        yield Band(band.above, band.up_to, copies)


def _move_if_as_good(
    node: GrowingNode,
    cut: Any,
    bands: list[Band],
    sums: dict[GrowingNode, Array],
    objective: Objective,
    min_rows: int,
) -> bool:
    """Move the threshold to `cut` and return True, unless that fits worse or breaks a limit."""
    lower, upper = node.children[:2]
    assert lower.test and upper.test
    low, high = sorted((cut, lower.test.up_to))
    crossing = [band for band in bands if low <= band.low and band.high <= high]
    gaining, losing = (lower, upper) if cut == high else (upper, lower)
    after: dict[GrowingNode, Array] = {}
    for side, sign in ((gaining, 1), (losing, -1)):
        for below in reversed(list(preorder(side))):
            if below.children:
                after[below] = np.sum([after[child] for child in below.children], axis=0)
            else:
                moved = sum(sums[band.copies[below]] for band in crossing)
                after[below] = below.sums + sign * moved
    if (after[lower] + after[upper] != lower.sums + upper.sums).any():
        return False  # some rows would fit no branch on their new side
    leaves = leaves_of(lower) + leaves_of(upper)
    before = np.array([leaf.sums for leaf in leaves]).T
    now = np.array([after[leaf] for leaf in leaves]).T
    if (objective.support(now) < np.minimum(objective.support(before), min_rows)).any():
        return False
    for below, new_sums in after.items():
        if not below.bounds[0] <= objective.level(new_sums) <= below.bounds[1]:
            return False
    if not objective.fits_as_well(before, now, after[gaining] - gaining.sums):
        return False
    lower.test, upper.test = replace(lower.test, up_to=cut), replace(upper.test, above=cut)
    for below, new_sums in after.items():
        below.sums = new_sums
    return True
