"""The best cut in each of many runs of cells at once."""

from dataclasses import dataclass

import numpy as np

from rulegen.data.raw import Array
from rulegen.learner.criteria import Impurity

RIGHT, LEFT, APART = range(3)  # where the missing rows go
# Per row. Far above rounding noise, far below what one row can change.
TIE = 1e-11


@dataclass(frozen=True)
class Cuts:
    """For each run, the cut that leaves least impurity, which is infinite where none is allowed."""

    impurity: Array
    last: Array  # the last cell on the left
    side: Array
    left: Array  # classes by runs, without the missing rows
    tried: Array


def starts_of(run: Array) -> Array:
    """Where each stretch of equal numbers begins."""
    return np.flatnonzero(np.concatenate([[True], run[1:] != run[:-1]]))


def best_cuts(
    counts: Array,
    run: Array,
    blank: Array,
    least: Array,
    impurity: Impurity,
    apart: float | None = None,
    allowed: Array | None = None,
) -> Cuts:
    """Cut after some cell of each run, the earliest in a tie.

    `run` numbers the runs from 0, for each cell; `blank` has each run's missing rows, and `least`
    the rows that a side needs. `apart` is the charge for giving missing rows their own branch.
    """
    starts = starts_of(run)
    lengths = np.diff(starts, append=len(run))
    left = np.cumsum(counts, axis=1)
    left -= np.repeat(left[:, starts] - counts[:, starts], lengths, axis=1)
    total = left[:, starts + lengths - 1] + blank
    right = np.repeat(total, lengths, axis=1) - left
    needed = np.repeat(least, lengths)

    def cost(needed: Array, *parts: Array) -> Array:
        smallest = np.minimum.reduce([part.sum(axis=0) for part in parts])
        return np.where(smallest >= needed, sum(impurity(part) for part in parts), np.inf)

    # With missing rows on the right, the cut after the last cell is present against missing.
    costs, side = cost(needed, left, right), np.zeros(len(run), dtype=np.int8)
    tie = TIE * np.repeat(total.sum(axis=0), lengths)
    if len(some := np.flatnonzero(np.repeat(blank.any(axis=0), lengths))):
        below, missing = left.take(some, axis=1), blank.take(run[some], axis=1)
        above = right.take(some, axis=1) - missing
        others = {LEFT: cost(needed[some], below + missing, above)}
        if apart is not None:
            others[APART] = cost(needed[some], below, above, missing) + apart
        for where, other in others.items():
            better = other < costs[some] - tie[some]
            costs[some[better]], side[some[better]] = other[better], where
    if allowed is not None:
        costs[~allowed] = np.inf
    lowest = np.minimum.reduceat(costs, starts)
    near = np.flatnonzero(costs <= np.repeat(lowest, lengths) + tie)
    last = near[near.searchsorted(starts)]
    tried = np.add.reduceat(np.isfinite(costs), starts, dtype=np.intp)
    return Cuts(lowest, last, side[last], left[:, last], tried)
