"""Monotonic constraints, which `increasing` and `decreasing` ask for.

A split on a constrained column must put its sides' rates or means in that order. Their midpoint
then bounds every node below each side, so that no later split, and no pruning, can reverse them.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.nodes import GrowingNode, preorder
from rulegen.learner.objectives.base import Objective
from rulegen.model.rules.constraints import Constraints


class Limits(NamedTuple):
    """The bounds and the direction that each of several splits must respect."""

    low: Array
    high: Array
    sign: Array  # its column's direction, or 0

    @classmethod
    def of(
        cls, nodes: Sequence[GrowingNode], names: Sequence[str], constraints: Constraints
    ) -> "Limits":
        low, high = np.array([node.bounds for node in nodes]).T
        return cls(low, high, np.array([constraints.directions.get(name, 0) for name in names]))

    def take(self, splits: Array) -> "Limits":
        return Limits(*(array.take(splits) for array in self))

    def allow(self, left: Array, right: Array) -> Any:
        """Mark the splits whose sides, with these rates or means, are in bounds and in order."""
        inside = (np.minimum(left, right) >= self.low) & (np.maximum(left, right) <= self.high)
        return inside & (self.sign * (right - left) >= 0)


def set_bounds(
    children: Sequence[GrowingNode], objective: Objective, constraints: Constraints
) -> None:
    """Give new children their parent's bounds, tightened if their column is constrained."""
    for child in children:
        assert child.parent
        child.bounds = child.parent.bounds
    for lower, upper in pairwise(_in_rising_order(children, constraints)):
        middle = float(objective.level(lower.sums) + objective.level(upper.sums)) / 2
        lower.bounds, upper.bounds = (lower.bounds[0], middle), (middle, upper.bounds[1])


def _in_rising_order(
    children: Sequence[GrowingNode], constraints: Constraints
) -> list[GrowingNode]:
    """Return the branches that a direction orders, lowest first. One of blanks has no place."""
    if not (children and (sign := constraints.directions.get(children[0].column))):
        return []
    ranges = [child for child in children if (test := child.test) and (test.bounded or test.values)]
    return ranges[::sign]


def cut_reversals(
    root: GrowingNode, level: Mapping[GrowingNode, float], constraints: Constraints
) -> None:
    """Remove splits that the exact means put out of order, since growing clips outliers."""
    for node in reversed(list(preorder(root))):
        for sides in pairwise(_in_rising_order(node.children, constraints)):
            lower, upper = ([level[below] for below in preorder(side)] for side in sides)
            if max(lower) > min(upper):
                node.splits = []
