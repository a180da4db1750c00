"""Monotonic constraints, which `increasing` and `decreasing` ask for.

A split on a constrained column must put its sides' rates or means in that order. Their midpoint
then bounds every node below each side, so that no later split, and no pruning, can reverse them.
"""

from collections.abc import Mapping, Sequence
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
    if sign := direction_of(children, constraints):
        lower, upper = children[::sign]
        middle = float(objective.level(lower.sums) + objective.level(upper.sums)) / 2
        lower.bounds, upper.bounds = (lower.bounds[0], middle), (middle, upper.bounds[1])


def direction_of(children: Sequence[GrowingNode], constraints: Constraints) -> int:
    """Return 1 or -1 for a constrained split, and 0 for another or one that only parts blanks."""
    test = children[-1].test
    if test and (test.bounded or test.values):
        return constraints.directions.get(test.column, 0)
    return 0


def cut_reversals(
    root: GrowingNode, level: Mapping[GrowingNode, float], constraints: Constraints
) -> None:
    """Remove splits that the exact means put out of order, since growing clips outliers."""
    for node in reversed(list(preorder(root))):
        if node.children and (sign := direction_of(node.children, constraints)):
            lower, upper = (
                [level[below] for below in preorder(side)] for side in node.children[::sign]
            )
            if max(lower) > min(upper):
                node.splits = []
