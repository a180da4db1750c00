"""What learning minimises for labels, and for the rate of one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.objectives.base import ROWS_FOR_A_MEAN, Cost, Objective, remembered
from rulegen.learner.objectives.impurity import TINY, entropy, errors, gini, pessimistic_errors
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.rate import Rate

# Values are grouped by sorting them on a class's share, for this many of a node's classes.
SORTINGS = 4
# The penalties were chosen by cross-validation on the tables of docs/benchmarks.md. A leaf's
# penalty, in errors, is this times the square root of the table's training errors.
LEAF_PENALTY = 0.17
# A segment must explain this many bits for each doubling of the table's rows.
SEGMENT_PENALTY = 0.75
# A rounder threshold may add this many errors, times the square root of the rows that it moves.
ROUNDING_ERRORS = 0.5


class ClassObjective(Objective):
    """The sums are each class's rows and, with weights, its weights and squared weights."""

    def __init__(self, outcome: Classes, whole: Array, steps: Sequence[float]) -> None:
        super().__init__(outcome, whole, steps)
        self.classes, self.weighted = len(outcome.classes), len(steps) > 1
        is_grouped = self.design_effect > 1
        self.plain = self.ignores_absent = not (self.weighted or outcome.costs or is_grouped)
        self.costs = np.array([outcome.costs.get(label, 1.0) for label in outcome.classes])
        self.costs /= float(self.bit(whole))  # after which a bit is 1 in the whole table
        # A tie goes to the commonest class in the table, then to the first.
        self._preferred = np.argsort(-self._weight_sums(whole, 1), kind="stable")

    def _weight_sums(self, sums: Array, power: int) -> Array:
        """Return each class's sum of weights (power 1) or of squared weights (power 2)."""
        if not self.weighted:
            return sums
        return sums[power * self.classes : (power + 1) * self.classes] * self.steps[power]

    def class_weights(self, sums: Array) -> Any:
        """Return each class's weight times its misclassification cost."""
        return sums if self.plain else (self._weight_sums(sums, 1).T * self.costs).T

    def rows(self, sums: Array) -> Any:
        if sums.ndim == 1:  # for one node, Python adds a few numbers faster than NumPy starts
            return sum(sums.tolist()[: self.classes])
        return sums[: self.classes].sum(axis=0)

    def _weight(self, sums: Array) -> Any:
        return self._weight_sums(sums, 1).sum(axis=0)

    def agreement(self, sums: Array) -> Any:
        present = np.flatnonzero(self.whole[: self.classes])
        counts, rows = sums[present].astype(float), self.rows(sums).astype(float)
        share = (self.whole[present] / self.rows(self.whole))[:, None]
        self_pairs = counts * (1 - share) ** 2 + (rows - counts) * share**2
        pairs = ((counts - rows * share) ** 2 - self_pairs) / share
        return pairs.sum(axis=0) / max(len(present) - 1, 1)

    def size(self, sums: Array) -> Any:
        return self.class_weights(sums).sum(axis=0)

    def impurity(self, sums: Array) -> Any:
        return entropy(self.class_weights(sums))

    def cart_impurity(self, sums: Array) -> Any:
        return gini(self.class_weights(sums))

    def bit(self, sums: Array) -> Any:
        """Return the weight of one effective row, by Kish's formula and the design effect."""
        if self.plain:
            return np.ones(sums.shape[1:])
        size = np.maximum(self.size(sums), TINY)
        squares = (self._weight_sums(sums, 2).T * self.costs**2).T.sum(axis=0)
        row_weight = np.maximum(squares / size, size / np.maximum(self.rows(sums), 1))
        return row_weight * self.design_effect

    def loss(self, sums: Array) -> Any:
        return errors(self.class_weights(sums))

    def loss_on(self, sums: Array, other: Array) -> float:
        return float(
            self.size(other) - self.class_weights(other)[self.class_weights(sums).argmax()]
        )

    def _pessimistic_loss(self, sums: Array) -> float:
        class_weights = self.class_weights(sums).tolist()
        size, row = max(sum(class_weights), TINY), 1 if self.plain else float(self.bit(sums))
        return row * pessimistic_errors((size - max(class_weights)) / row, size / row)

    def leaf_penalty(self, noise: Any) -> Any:
        return LEAF_PENALTY * np.sqrt(noise)

    def min_gain_in_bits(self, sums: Array, noise: float) -> Any:
        """Use the leaf penalty for the node's errors, or half that for the table's if it is more.

        Half is enough, because a later split may make up the rest.
        """
        return self.leaf_penalty(np.maximum(self.loss(sums), noise / 4))

    def distinct_outcomes(self, sums: Array) -> Any:
        return np.count_nonzero(sums[: self.classes], axis=0)

    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        """With two classes one sorting finds the best groups (Breiman et al., 1984)."""
        commonest = np.argsort(-self.class_weights(of_node), axis=0, kind="stable")
        class_weights, size = self.class_weights(sums), np.maximum(self.size(sums), TINY)
        for label in commonest[: 1 if self.classes == 2 else SORTINGS]:
            yield class_weights[label, np.arange(len(size))] / size

    def level(self, sums: Array) -> Any:
        return self._preferred[self.class_weights(sums)[self._preferred].argmax(axis=0)]

    def fits_as_well(self, before: Array, after: Array, moved: Array) -> bool:
        if self.segments:
            return super().fits_as_well(before, after, moved)
        rise = self.loss(after).sum() - self.loss(before).sum()
        return bool(rise <= ROUNDING_ERRORS * np.sqrt(self.size(moved) * self.bit(moved)) + 1e-9)


class RateObjective(ClassObjective):
    segments = True
    outcome: Rate

    def __init__(self, outcome: Classes, whole: Array, steps: Sequence[float]) -> None:
        super().__init__(outcome, whole, steps)
        independent_rows = int(self.rows(whole) / self.design_effect)
        self.min_rows = self.rows_worth(min(ROWS_FOR_A_MEAN, 1 + independent_rows // 100))

    def level(self, sums: Array) -> Any:
        weights = self._weight_sums(sums, 1)
        positive = weights[self.outcome.classes.index(self.outcome.positive)]
        return positive / np.maximum(weights.sum(axis=0), TINY)

    def rule_penalty(self, noise: float) -> float:
        return SEGMENT_PENALTY * math.log2(max(self.size(self.whole), 1))

    def segment_cost(self) -> Cost:
        """Use description length: a leaf's entropy, plus the bits to describe one more leaf."""
        penalty = self.rule_penalty(0)
        return remembered(lambda sums: float(self.impurity(sums) + penalty * self.bit(sums)))
