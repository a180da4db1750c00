"""What learning minimises for a mean, and for a rate over an exposure."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.objectives.base import ROWS_FOR_A_MEAN, Objective
from rulegen.learner.objectives.impurity import TINY
from rulegen.model.outcomes.base import Outcome

# For a quantity, a leaf is charged so many times its own variance, so many times the table's
# noise for each row, and this share of the table's whole squared error.
OWN_VARIANCES, NOISE_VARIANCES, SHARE_OF_ALL = 8.0, 4.0, 0.001


class QuantityObjective(Objective):
    """Squared error, in units of the table's variance.

    The sums are those of 1, y and y² or, with weights, of 1, wy, wy², w and w².
    """

    segments = True
    credit, runners_up = 8.0, 0  # a column's effect on a quantity is mostly felt everywhere

    def __init__(self, outcome: Outcome, whole: Array, steps: Sequence[float]) -> None:
        super().__init__(outcome, whole, steps)
        self.min_rows = min(ROWS_FOR_A_MEAN, max(int(whole[0]) // 4, 1))
        self._row = self._mean = self._scale = 1.0
        self._row, self._mean = float(self._unit(whole)), float(self.level(whole))
        self._scale = max(float(self._variance(whole)) * self._row, TINY)

    def rows(self, sums: Array) -> Any:
        return sums[0]

    def _weight(self, sums: Array) -> Any:
        return np.maximum(sums[0] if len(sums) == 3 else sums[3] * self.steps[3], TINY)

    def _unit(self, sums: Array) -> Any:
        """The weight of one effective row."""
        mean = self._weight(sums) / np.maximum(sums[0], 1)
        return (
            mean
            if len(sums) < 5
            else np.maximum(sums[4] * self.steps[4] / self._weight(sums), mean)
        )

    def size(self, sums: Array) -> Any:
        return self._weight(sums) / self._row

    def level(self, sums: Array) -> Any:
        return sums[1] * self.steps[1] / self._weight(sums)

    def agreement(self, sums: Array) -> Any:
        rows, offset = self._weight(sums) / self._unit(sums), (self.level(sums) - self._mean) ** 2
        pairs = rows**2 * offset - rows * (self._spread(sums) + offset)
        return pairs / max(float(self._spread(self.whole)), TINY)

    def _variance(self, sums: Array) -> Any:
        return self._spread(sums)

    def _spread(self, sums: Array) -> Any:
        variance = sums[2] * self.steps[2] / self._weight(sums) - self.level(sums) ** 2
        # Each row's square was rounded to a step, so a few steps a row are no variance.
        return np.where(variance > 8 * self.steps[2] * sums[0] / self._weight(sums), variance, 0)

    def dispersion(self, sums: Array) -> Any:
        """The loss of one effective row."""
        return self._variance(sums) * self._unit(sums) / self._scale

    def impurity(self, sums: Array) -> Any:
        """Without the sum of squares, which no split changes."""
        return (
            -((self.level(sums) - self._mean) ** 2)
            * self._weight(sums)
            * (sums[0] > 0)
            / self._scale
        )

    def bit(self, sums: Array) -> Any:
        return 2 * math.log(2) * np.maximum(self.dispersion(sums), TINY)

    def loss(self, sums: Array) -> Any:
        return self.impurity(sums)

    def loss_on(self, sums: Array, other: Array) -> float:
        missed = (self.level(sums) - self.level(other)) ** 2 * self._weight(other) / self._scale
        return float(self.impurity(other) + missed) if other[0] else 0.0

    def pessimistic_loss(self, sums: Array) -> float:
        return float(self.impurity(sums) + OWN_VARIANCES * self.dispersion(sums))

    def noise(self, sums: Array) -> Any:
        return self.dispersion(sums) * self._weight(sums) / self._unit(sums)

    def leaf_charge(self, noise: Any) -> Any:
        rows = self.size(self.whole)
        return NOISE_VARIANCES * noise / rows + SHARE_OF_ALL * rows

    def price_in_bits(self, sums: Array, noise: float) -> Any:
        return self.leaf_charge(noise + self.noise(sums)) / 8 / self.bit(sums)

    def variety(self, sums: Array) -> Any:
        return 1 + (self._variance(sums) > 0)

    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        yield self.level(sums)


class ExposureObjective(QuantityObjective):
    """Poisson deviance, in units of the table's dispersion.

    The sums are those of 1, y, y² over the exposure, and the exposure.
    """

    def _variance(self, sums: Array) -> Any:
        """Over the rate, as in a Poisson model."""
        return self._spread(sums) / np.maximum(self.level(sums), TINY)

    def _deviance(self, rate: Any, sums: Array) -> Any:
        """Of this rate, beside that of the table's."""
        ratio = np.maximum(rate / max(self._mean, TINY), 1e-9)
        surplus = (rate - self._mean) * self._weight(sums)
        return 2 * (surplus - sums[1] * self.steps[1] * np.log(ratio)) / self._scale

    def impurity(self, sums: Array) -> Any:
        return self._deviance(self.level(sums), sums)

    def loss_on(self, sums: Array, other: Array) -> float:
        return float(self._deviance(self.level(sums), other))
