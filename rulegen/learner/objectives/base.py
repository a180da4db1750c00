"""What learning minimises, for each kind of outcome.

A set of rows is known by its `sums`, its sufficient statistics, and only an objective knows what
they mean. They run along the first axis, and the methods keep any further axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.outcomes.base import Outcome

Cost = Callable[[Array], float]  # of a leaf with these sums

# Between segments, a rounder threshold may cost the bits that a likelihood-ratio test at 5% allows.
ROUNDING_BITS = 2.77
ROWS_FOR_A_MEAN = 5
HANDFUL = 5  # independent rows


def remembered(cost: Cost) -> Cost:
    """Return the same cost, worked out only once for equal sums. Pruning asks many times."""
    known: dict[bytes, float] = {}

    def look_up(sums: Array) -> float:
        if (key := sums.tobytes()) not in known:
            known[key] = cost(sums)
        return known[key]

    return look_up


class Objective(ABC):
    segments = False  # True if rules predict a rate or mean, and False if they predict a label
    by_share = False  # whether `min_leaf` was given as a share of the table
    omitted_columns = 0  # that a shortlist leaves out, but that still count as searched
    ignores_absent = False  # whether rows, size and impurity allow sums of 0 to be left out
    # For the default tree: the largest bonus in bits for a column that did well higher up, where
    # there were more rows; and how many close runners-up to follow in a small table.
    ancestor_bonus, runners_up = 3.0, 2

    def __init__(self, outcome: Outcome, whole: Array, steps: Sequence[float]) -> None:
        """`whole` is the table's sums. Sums are fixed-point integers, in units of `steps`."""
        self.outcome, self.whole, self.steps = outcome, whole, steps
        # Penalties and minimum sizes hold for all columns, so they take the whole design effect
        # only where a group has one outcome. Growing applies the rest, column by column.
        self.design_effect: float = outcome.design_effect**outcome.correlation
        self.min_rows = 1  # of a leaf, by default
        self.handful = self.rows_worth(HANDFUL)
        self.pessimistic_loss = remembered(self._pessimistic_loss)

    def rows_worth(self, independent_rows: int) -> int:
        """Return how many of the table's rows tell as much as so many independent ones."""
        return int(independent_rows * self.design_effect)

    @abstractmethod
    def rows(self, sums: Array) -> Any: ...

    @abstractmethod
    def _weight(self, sums: Array) -> Any: ...

    def support(self, sums: Array) -> Any:
        """Count the rows for `min_leaf`. If that is a share, the weight must reach it too."""
        if not (self.by_share and self.outcome.weight):
            return self.rows(sums)
        share = self._weight(sums) / self._weight(self.whole)
        return np.minimum(self.rows(sums), share * self.rows(self.whole) + 1e-6)

    @abstractmethod
    def agreement(self, sums: Array) -> Any:
        """Sum how alike the outcomes of each ordered pair of rows are: 1 if equal, 0 by chance."""

    @abstractmethod
    def size(self, sums: Array) -> Any:
        """Return the rows' weight, scaled so that the table has its effective sample size."""

    @abstractmethod
    def impurity(self, sums: Array) -> Any:
        """Return the total that a split should lower, such as entropy or squared error."""

    def cart_impurity(self, sums: Array) -> Any:
        return self.impurity(sums)

    @abstractmethod
    def bit(self, sums: Array) -> Any:
        """Return the fall in impurity that equals one bit of log-likelihood among these rows."""

    @abstractmethod
    def loss(self, sums: Array) -> Any:
        """Return a leaf's loss on its training rows."""

    @abstractmethod
    def loss_on(self, sums: Array, other: Array) -> float:
        """Return the loss on the `other` rows of a leaf that was fitted to `sums`."""

    @abstractmethod
    def _pessimistic_loss(self, sums: Array) -> float:
        """Estimate, on the high side, a leaf's loss on as many new rows."""

    def noise(self, sums: Array) -> Any:
        """Return the error that stays unexplained if these rows form one leaf."""
        return self.loss(sums)

    @abstractmethod
    def leaf_penalty(self, noise: Any) -> Any:
        """Return the complexity penalty for one leaf, in a table with this much noise."""

    @abstractmethod
    def min_gain_in_bits(self, sums: Array, noise: float) -> Any:
        """Return the gain in bits below which a split of these nodes would only be pruned."""

    @abstractmethod
    def distinct_outcomes(self, sums: Array) -> Any:
        """Count the classes present, or return 2 for a quantity that varies. 1 means pure."""

    @abstractmethod
    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        """Yield keys that order a column's values so that a cut gives two good groups.

        `sums` has the sums of each value, and `of_node` those of the node that it is in.
        """

    @abstractmethod
    def level(self, sums: Array) -> Any:
        """Return the prediction for these rows: a class index, a rate or a mean."""

    def fits_as_well(self, before: Array, after: Array, moved: Array) -> bool:
        """Test whether leaves fit as well, up to chance, after rows have `moved` among them."""
        rise = self.impurity(after).sum() - self.impurity(before).sum()
        bit = np.average(self.bit(before), weights=self.rows(before))
        return bool(rise <= ROUNDING_BITS * bit + 1e-9)

    def rule_penalty(self, noise: float) -> float:
        """Return the loss that one more rule must save to survive pruning."""
        return float(self.leaf_penalty(max(noise, 1)))

    def segment_cost(self) -> Cost | None:
        """Return a cost function that overrides the algorithm's in pruning, if there is one."""
        return None
