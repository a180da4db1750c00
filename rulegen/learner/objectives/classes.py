"""What learning minimises for labels, and for the rate of one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.objectives.base import ROWS_FOR_A_MEAN, Cost, Objective
from rulegen.learner.objectives.impurity import TINY, entropy, errors, gini, pessimistic_errors
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.rate import Rate

# Values are grouped by sorting them on a class's share, for this many of a node's classes.
SORTINGS = 4
# The charges were chosen by cross-validation on the tables of docs/benchmarks.md.
# A leaf is charged this many errors for each unit of the square root of the table's noise.
LEAF_CHARGE = 0.17
# A segment must explain this many bits for each doubling of the table's rows.
SEGMENT_CHARGE = 0.75
# A rounder threshold may cost this many errors for each unit of the square root of the rows that
# it moves, which is never one for each.
ROUNDING_ERRORS = 0.5


class ClassObjective(Objective):
    """The sums are each class's rows and, with weights, its weights and squared weights."""

    def __init__(self, outcome: Classes, whole: Array, steps: Sequence[float]) -> None:
        super().__init__(outcome, whole, steps)
        self.classes, self.weighted = len(outcome.classes), len(steps) > 1
        self.plain = self.ignores_absent = not (self.weighted or outcome.costs)
        self.costs = np.array([outcome.costs.get(label, 1.0) for label in outcome.classes])
        self.costs /= float(self.bit(whole))  # after which a bit is 1 in the whole table
        # A tie goes to the commonest class in the table, then to the first.
        self._preferred = np.argsort(-self._part(whole, 1), kind="stable")

    def _part(self, sums: Array, power: int) -> Array:
        """Each class's sum of its weights to this power."""
        if not self.weighted:
            return sums
        return sums[power * self.classes : (power + 1) * self.classes] * self.steps[power]

    def stakes(self, sums: Array) -> Any:
        """What it would cost to miss each class."""
        return sums if self.plain else (self._part(sums, 1).T * self.costs).T

    def rows(self, sums: Array) -> Any:
        return sums[: self.classes].sum(axis=0)

    def _weight(self, sums: Array) -> Any:
        return self._part(sums, 1).sum(axis=0)

    def agreement(self, sums: Array) -> Any:
        present = np.flatnonzero(self.whole[: self.classes])
        counts, rows = sums[present].astype(float), self.rows(sums).astype(float)
        share = (self.whole[present] / self.rows(self.whole))[:, None]
        own = counts * (1 - share) ** 2 + (rows - counts) * share**2
        return (((counts - rows * share) ** 2 - own) / share).sum(axis=0) / max(len(present) - 1, 1)

    def size(self, sums: Array) -> Any:
        return self.stakes(sums).sum(axis=0)

    def impurity(self, sums: Array) -> Any:
        return entropy(self.stakes(sums))

    def cart_impurity(self, sums: Array) -> Any:
        return gini(self.stakes(sums))

    def bit(self, sums: Array) -> Any:
        """The size of one effective row."""
        if self.plain:
            return np.ones(sums.shape[1:])
        size = np.maximum(self.size(sums), TINY)
        squares = (self._part(sums, 2).T * self.costs**2).T.sum(axis=0)
        return np.maximum(squares / size, size / np.maximum(self.rows(sums), 1))

    def loss(self, sums: Array) -> Any:
        return errors(self.stakes(sums))

    def loss_on(self, sums: Array, other: Array) -> float:
        return float(self.size(other) - self.stakes(other)[self.stakes(sums).argmax()])

    def pessimistic_loss(self, sums: Array) -> float:
        stakes = self.stakes(sums).tolist()
        size, row = max(sum(stakes), TINY), 1 if self.plain else float(self.bit(sums))
        return row * pessimistic_errors((size - max(stakes)) / row, size / row)

    def leaf_charge(self, noise: Any) -> Any:
        return LEAF_CHARGE * np.sqrt(noise)

    def price_in_bits(self, sums: Array, noise: float) -> Any:
        """Pruning's charge for the node's own errors, or half that for the table's if it is more.

        A later split may make up the other half.
        """
        return self.leaf_charge(np.maximum(self.loss(sums), noise / 4))

    def variety(self, sums: Array) -> Any:
        return np.count_nonzero(sums[: self.classes], axis=0)

    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        """With two classes one sorting finds the best groups (Breiman et al., 1984)."""
        commonest = np.argsort(-self.stakes(of_node), axis=0, kind="stable")
        stakes, size = self.stakes(sums), np.maximum(self.size(sums), TINY)
        for label in commonest[: 1 if self.classes == 2 else SORTINGS]:
            yield stakes[label, np.arange(len(size))] / size

    def level(self, sums: Array) -> Any:
        return self._preferred[self.stakes(sums)[self._preferred].argmax(axis=0)]

    def cannot_tell(self, before: Array, after: Array, moved: Array) -> bool:
        if self.segments:
            return super().cannot_tell(before, after, moved)
        rise = self.loss(after).sum() - self.loss(before).sum()
        return bool(rise <= ROUNDING_ERRORS * np.sqrt(self.size(moved) * self.bit(moved)) + 1e-9)


class RateObjective(ClassObjective):
    segments = True
    outcome: Rate

    def __init__(self, outcome: Classes, whole: Array, steps: Sequence[float]) -> None:
        super().__init__(outcome, whole, steps)
        self.min_rows = min(ROWS_FOR_A_MEAN, 1 + int(self.rows(whole)) // 100)

    def level(self, sums: Array) -> Any:
        weights = self._part(sums, 1)
        positive = weights[self.outcome.classes.index(self.outcome.positive)]
        return positive / np.maximum(weights.sum(axis=0), TINY)

    def rule_charge(self, noise: float) -> float:
        return SEGMENT_CHARGE * math.log2(max(self.size(self.whole), 1))

    def segment_cost(self) -> Cost:
        """The bits that a leaf leaves unexplained, and those of naming one more leaf."""
        charge = self.rule_charge(0)
        return lambda sums: float(self.impurity(sums) + charge * self.bit(sums))
