"""What learning minimises, for each kind of outcome.

Only an objective knows what the sums of a set of rows mean. They run along the first axis of
`sums`, and the methods keep any further axes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.impurity import TINY, entropy, errors, gini, pessimistic_errors
from rulegen.model.outcomes.alerts import Alerts
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate

Cost = Callable[[Array], float]  # of a leaf with these sums
# Values are grouped by sorting them on a class's share, for this many of a node's classes.
SORTINGS = 4
# The charges were chosen by cross-validation on the tables of docs/benchmarks.md.
# A leaf is charged this many errors for each unit of the square root of the table's noise.
LEAF_CHARGE = 0.17
# A segment must explain this many bits for each doubling of the table's rows.
SEGMENT_CHARGE = 0.75
# For a quantity, a leaf is charged so many times its own variance, so many times the table's
# noise for each row, and this share of the table's whole squared error.
OWN_VARIANCES, NOISE_VARIANCES, SHARE_OF_ALL = 8.0, 4.0, 0.001
# A rounder threshold may cost this many errors for each unit of the square root of the rows that
# it moves, which is never one for each. Between segments it may cost the bits that a
# likelihood-ratio test at 5% allows.
ROUNDING_ERRORS, ROUNDING_BITS = 0.5, 2.77
ROWS_FOR_A_MEAN = 5


class Objective(ABC):
    segments = False  # whether rules are told apart by their `level`, not by a label
    min_rows = 1  # of a leaf, by default
    by_share = False  # whether the least rows of a leaf were given as a share of the table
    ignores_absent = False  # whether rows, size and impurity allow sums of 0 to be left out
    # For the default tree: the most bits of credit for a column that did well further up, where
    # there were more rows; and how many close runners-up to follow in a small table.
    credit, runners_up = 3.0, 2

    def __init__(self, outcome: Outcome, whole: Array, steps: Sequence[float]) -> None:
        """`whole` has the sums of the whole table, and `steps` what 1 stands for in each kind."""
        self.outcome, self.whole, self.steps = outcome, whole, steps

    @abstractmethod
    def rows(self, sums: Array) -> Any: ...

    @abstractmethod
    def _weight(self, sums: Array) -> Any: ...

    def support(self, sums: Array) -> Any:
        """The rows, for `--min-leaf`. A share must be reached in weight as well."""
        if not (self.by_share and self.outcome.weight):
            return self.rows(sums)
        share = self._weight(sums) / self._weight(self.whole)
        return np.minimum(self.rows(sums), share * self.rows(self.whole) + 1e-6)

    @abstractmethod
    def agreement(self, sums: Array) -> Any:
        """Summed over the ordered pairs of these rows: 1 for equal outcomes, and 0 by chance."""

    @abstractmethod
    def size(self, sums: Array) -> Any:
        """The rows, as far as they count. The whole table has its effective sample size."""

    @abstractmethod
    def impurity(self, sums: Array) -> Any:
        """What a split lowers."""

    def cart_impurity(self, sums: Array) -> Any:
        return self.impurity(sums)

    @abstractmethod
    def bit(self, sums: Array) -> Any:
        """How much impurity is one bit of evidence, among these rows."""

    @abstractmethod
    def loss(self, sums: Array) -> Any:
        """What a leaf gets wrong on its own rows."""

    @abstractmethod
    def loss_on(self, sums: Array, other: Array) -> float:
        """What it gets wrong on other rows."""

    @abstractmethod
    def pessimistic_loss(self, sums: Array) -> float:
        """What one leaf may get wrong on as many new rows."""

    def noise(self, sums: Array) -> Any:
        """What no rule will explain, if these rows stay together."""
        return self.loss(sums)

    @abstractmethod
    def leaf_charge(self, noise: Any) -> Any:
        """The loss that one more leaf must save, in a table with this much noise."""

    @abstractmethod
    def price_in_bits(self, sums: Array, noise: float) -> Any:
        """The gain below which a split of these nodes is not worth making."""

    @abstractmethod
    def variety(self, sums: Array) -> Any:
        """How many classes the rows have, or 2 for values that differ. With 1, no split gains."""

    @abstractmethod
    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        """Ways to line up a column's values, so that a cut of the line gives two good groups.

        `of_node` has, beside the sums of each value, those of its whole node.
        """

    @abstractmethod
    def level(self, sums: Array) -> Any:
        """The class that the rows answer or, for segments, their rate or mean."""

    def cannot_tell(self, before: Array, after: Array, moved: Array) -> bool:
        """Whether leaves with these (sums, leaves) fit as well, but for chance, as they did."""
        rise = self.impurity(after).sum() - self.impurity(before).sum()
        bit = np.average(self.bit(before), weights=self.rows(before))
        return bool(rise <= ROUNDING_BITS * bit + 1e-9)

    def rule_charge(self, noise: float) -> float:
        """What pruning asks one more rule to save."""
        return float(self.leaf_charge(max(noise, 1)))

    def segment_cost(self) -> Cost | None:
        """Where it prunes in its own way, whatever the algorithm."""
        return None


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


def objective_for(outcome: Outcome, whole: Array, steps: Sequence[float]) -> Objective:
    kinds: dict[type[Outcome], Callable[..., Objective]] = {
        Classes: ClassObjective,
        Rate: RateObjective,
        Alerts: RateObjective,
        Quantity: QuantityObjective,
        Exposure: ExposureObjective,
    }
    return kinds[type(outcome)](outcome, whole, steps)
