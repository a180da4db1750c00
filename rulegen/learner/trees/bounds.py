"""Which splits the owner's directions refuse.

A split on a directed column must put its sides in that order. The midpoint between them then
bounds every node below each side, so that no later split, and no pruning, can turn them round.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.nodes import GrowingNode, preorder
from rulegen.learner.objectives.base import Objective
from rulegen.model.rules.constraints import Constraints


class Limits(NamedTuple):
    """For each of some splits."""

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
        return Limits(*(own.take(splits) for own in self))

    def allow(self, left: Array, right: Array) -> Any:
        """Given the rate or mean of each side."""
        inside = (np.minimum(left, right) >= self.low) & (np.maximum(left, right) <= self.high)
        return inside & (self.sign * (right - left) >= 0)


def set_bounds(
    children: Sequence[GrowingNode], objective: Objective, constraints: Constraints
) -> None:
    for child in children:
        assert child.parent
        child.bounds = child.parent.bounds
    if sign := direction_of(children, constraints):
        lower, upper = children[::sign]
        middle = float(objective.level(lower.sums) + objective.level(upper.sums)) / 2
        lower.bounds, upper.bounds = (lower.bounds[0], middle), (middle, upper.bounds[1])


def direction_of(children: Sequence[GrowingNode], constraints: Constraints) -> int:
    """0 where the split is on another column, or only parts blanks from values."""
    test = children[-1].test
    return (
        constraints.directions.get(test.column, 0) if test and (test.bounded or test.values) else 0
    )


def cut_reversals(
    root: GrowingNode, level: Mapping[GrowingNode, float], constraints: Constraints
) -> None:
    """Remove any split that the exact figures turn round, as a wild value can."""
    for node in reversed(list(preorder(root))):
        if node.children and (sign := direction_of(node.children, constraints)):
            lower, upper = (
                [level[own] for own in preorder(side)] for side in node.children[::sign]
            )
            if max(lower) > min(upper):
                node.splits = []
