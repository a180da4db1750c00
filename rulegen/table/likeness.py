"""Measure whether rows with neighbouring numbers are more alike than strangers.

Rows aged 41 resemble rows aged 42 about as much as they resemble each other. The rows of shop 41
resemble each other, and say nothing of shop 42.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rulegen.formats.raw import Array
from rulegen.table.features import Feature

QUANTILES, CATEGORIES = 4, 8  # the most groups that rows are compared by
NEIGHBOURS_Z_SCORE, SAME_VALUE_Z_SCORE = 3, 5
# Codes' neighbours have less than this share of the likeness of rows with one value.
MAX_NEIGHBOUR_SHARE = 0.4
REACH = 5  # a value's neighbours are the next so many values on each side
SPECIAL_VALUES = 3  # a measurement may have a few values that stand out, such as 0


@dataclass(frozen=True)
class Likeness:
    """Agreement beyond chance between pairs of rows, summed over the traits that are compared."""

    rows: Array  # of each value
    same: Array  # within each value, divided by its rows
    neighbours: Array  # between each pair of neighbours, divided by their geometric mean of rows
    degrees_of_freedom: int

    @classmethod
    def of(cls, numbers: Feature, traits: Iterable[Array], counts: Array | None) -> "Likeness":
        """Compare rows by `traits`, each of which gives every row a small whole number."""
        size = len(numbers.values)
        lower, upper = _neighbour_pairs(size)
        rows, same, neighbours, freedom = np.ones(size), np.zeros(size), np.zeros(len(lower)), 0
        for trait in traits:
            width = int(trait.max()) + 1
            keys = numbers.codes.astype(np.intp) * width + trait
            observed = np.bincount(keys, counts, (size + 1) * width).reshape(-1, width)[:size]
            observed = observed[:, observed.any(axis=0)]
            rows = observed.sum(axis=1)
            shares = observed.sum(axis=0) / rows.sum()
            expected = np.outer(rows, shares)
            residuals = (observed - expected) / np.sqrt(expected)
            with_itself = observed @ (1 / shares - 1) / rows
            same += (residuals**2).sum(axis=1) - with_itself
            neighbours += (residuals[lower] * residuals[upper]).sum(axis=1)
            freedom += len(shares) - 1
        return cls(rows, same, neighbours, freedom)

    @property
    def shows_order(self) -> bool:
        """Whether neighbouring values are clearly more alike than strangers."""
        return any(
            agreement.sum() > NEIGHBOURS_Z_SCORE * np.sqrt((agreement**2).sum())
            for agreement, _ in self._by_reach()
        )

    @property
    def shows_codes(self) -> bool:
        """Whether rows with one value are clearly alike, while those of neighbours are not."""
        error = np.sqrt(2 * self.degrees_of_freedom * (1 - 1 / self.rows).sum())
        ordinary = np.sort(self.same)[:-SPECIAL_VALUES].sum()
        if self.shows_order or not error or ordinary <= SAME_VALUE_Z_SCORE * error:
            return False
        within = self.same.sum() / (self.rows - 1).sum()
        between = max(agreement.sum() / rows.sum() for agreement, rows in self._by_reach())
        return bool(between < MAX_NEIGHBOUR_SHARE * within)

    def _by_reach(self) -> Iterator[tuple[Array, Array]]:
        """Yield the agreement and the rows of the adjacent pairs, and then of all neighbours.

        A steep trend shows best between adjacent values, and a gentle one over many pairs.
        """
        lower, upper = _neighbour_pairs(len(self.rows))
        rows = np.sqrt(self.rows[lower] * self.rows[upper])
        for reach in (1, REACH):
            near = upper - lower <= reach
            yield self.neighbours[near], rows[near]


def _neighbour_pairs(size: int) -> tuple[Array, Array]:
    """Return the positions of the lower and the upper value of each pair of neighbours."""
    lower = np.repeat(np.arange(size), REACH)
    upper = lower + np.tile(np.arange(1, REACH + 1), size)
    return lower[upper < size], upper[upper < size]


def trait_of(feature: Feature, counts: Array | None) -> Array:
    """Group the rows by a column's quantiles or its commonest values. Blanks are one more group."""
    rows = np.bincount(feature.codes, counts, len(feature.values) + 1)[:-1]
    if feature.column.is_ordered:
        middles = np.cumsum(rows) - rows / 2
        groups = (QUANTILES * middles / max(rows.sum(), 1)).astype(np.uint8)
    else:
        ranks = np.argsort(np.argsort(-rows, kind="stable"))
        groups = ranks.clip(max=CATEGORIES - 1).astype(np.uint8)
    trait: Array = np.append(groups, np.uint8(CATEGORIES))[feature.codes]
    return trait
