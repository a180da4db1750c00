"""What learning minimises, for each kind of outcome.

Only an objective knows what the sums of a set of rows mean. They run along the first axis of
`sums`, and the methods keep any further axes.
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
