"""What learning minimises for a mean, and for a rate over an exposure."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.objectives.base import ROWS_FOR_A_MEAN, Objective
from rulegen.learner.objectives.impurity import TINY
from rulegen.model.outcomes.base import Outcome

# A leaf's complexity penalty has three terms: multiples of its own variance and of the table's
# residual variance, and a share of the table's total squared error.
LEAF_VARIANCES, NOISE_VARIANCES, SHARE_OF_ALL = 8.0, 4.0, 0.001


class QuantityObjective(Objective):
    """Squared error, in units of the table's variance.

    The sums are those of 1, y and y² or, with weights, of 1, wy, wy², w and w².
    """

    segments = True
    ancestor_bonus, runners_up = 8.0, 0  # a column's effect on a quantity is mostly felt everywhere

    def __init__(self, outcome: Outcome, whole: Array, steps: Sequence[float]) -> None:
        super().__init__(outcome, whole, steps)
        self.min_rows = min(self.rows_worth(ROWS_FOR_A_MEAN), max(int(whole[0]) // 4, 1))
        self._table_row_weight = self._mean = self._scale = 1.0
        self._table_row_weight, self._mean = (
            float(self._row_weight(whole)),
            float(self.level(whole)),
        )
        self._scale = max(float(self._variance(whole)) * self._table_row_weight, TINY)

    def rows(self, sums: Array) -> Any:
        return sums[0]

    def _weight(self, sums: Array) -> Any:
        return np.maximum(sums[0] if len(sums) == 3 else sums[3] * self.steps[3], TINY)

    def _row_weight(self, sums: Array) -> Any:
        """Return the weight of one effective row."""
        return self._equal_row_weight(sums) * self.design_effect

    def _equal_row_weight(self, sums: Array) -> Any:
        """Return the weight of one effective row if rows were independent, by Kish's formula."""
        mean = self._weight(sums) / np.maximum(sums[0], 1)
        if len(sums) < 5:
            return mean
        return np.maximum(sums[4] * self.steps[4] / self._weight(sums), mean)

    def size(self, sums: Array) -> Any:
        return self._weight(sums) / self._table_row_weight

    def level(self, sums: Array) -> Any:
        return sums[1] * self.steps[1] / self._weight(sums)

    def agreement(self, sums: Array) -> Any:
        rows = self._weight(sums) / self._equal_row_weight(sums)
        offset = (self.level(sums) - self._mean) ** 2
        pairs = rows**2 * offset - rows * (self._raw_variance(sums) + offset)
        return pairs / max(float(self._raw_variance(self.whole)), TINY)

    def _variance(self, sums: Array) -> Any:
        return self._raw_variance(sums)

    def _raw_variance(self, sums: Array) -> Any:
        variance = sums[2] * self.steps[2] / self._weight(sums) - self.level(sums) ** 2
        # Each row's square was rounded to a step, so a few steps a row are no variance.
        return np.where(variance > 8 * self.steps[2] * sums[0] / self._weight(sums), variance, 0)

    def dispersion(self, sums: Array) -> Any:
        """Return the expected loss of one effective row."""
        return self._variance(sums) * self._row_weight(sums) / self._scale

    def impurity(self, sums: Array) -> Any:
        """Return the squared error, less the sum of squares that no split changes."""
        explained = (self.level(sums) - self._mean) ** 2 * self._weight(sums)
        return -explained * (sums[0] > 0) / self._scale

    def bit(self, sums: Array) -> Any:
        return 2 * math.log(2) * np.maximum(self.dispersion(sums), TINY)

    def loss(self, sums: Array) -> Any:
        return self.impurity(sums)

    def loss_on(self, sums: Array, other: Array) -> float:
        missed = (self.level(sums) - self.level(other)) ** 2 * self._weight(other) / self._scale
        return float(self.impurity(other) + missed) if other[0] else 0.0

    def _pessimistic_loss(self, sums: Array) -> float:
        return float(self.impurity(sums) + LEAF_VARIANCES * self.dispersion(sums))

    def noise(self, sums: Array) -> Any:
        return self.dispersion(sums) * self._weight(sums) / self._row_weight(sums)

    def leaf_penalty(self, noise: Any) -> Any:
        rows = self.size(self.whole)
        return NOISE_VARIANCES * noise / rows + SHARE_OF_ALL * rows

    def min_gain_in_bits(self, sums: Array, noise: float) -> Any:
        return self.leaf_penalty(noise + self.noise(sums)) / 8 / self.bit(sums)

    def distinct_outcomes(self, sums: Array) -> Any:
        return 1 + (self._variance(sums) > 0)

    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        yield self.level(sums)


class ExposureObjective(QuantityObjective):
    """Poisson deviance, in units of the table's dispersion.

    The sums are those of 1, y, y² over the exposure, and the exposure.
    """

    def _variance(self, sums: Array) -> Any:
        """Divide the variance by the rate, which gives a quasi-Poisson dispersion."""
        return self._raw_variance(sums) / np.maximum(self.level(sums), TINY)

    def _deviance(self, rate: Any, sums: Array) -> Any:
        """Return the deviance of predicting `rate`, less that of predicting the table's rate."""
        ratio = np.maximum(rate / max(self._mean, TINY), 1e-9)
        surplus = (rate - self._mean) * self._weight(sums)
        return 2 * (surplus - sums[1] * self.steps[1] * np.log(ratio)) / self._scale

    def impurity(self, sums: Array) -> Any:
        return self._deviance(self.level(sums), sums)

    def loss_on(self, sums: Array, other: Array) -> float:
        return float(self._deviance(self.level(sums), other))
